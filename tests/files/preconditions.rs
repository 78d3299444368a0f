//! A write acts on what is there now, not on what was there when push looked.

use crate::support::{Lab, Sandbox};

/// Applies `states` with `command` run after push has read the files and before it writes them.
fn apply_after(sandbox: &Sandbox, command: &str, states: &str) -> crate::support::Run {
    let folder = sandbox.path("").display().to_string();
    let other =
        format!("other: {{cmd.run: [name: 'false', cwd: {folder}, unless: '{command}']}}\n");
    sandbox.write("site.sls", &(other + &states.replace('@', &folder)));
    sandbox.push("apply site.sls --out json")
}

#[test]
fn an_edit_keeps_what_was_added_meanwhile() {
    for (state, expected) in [
        ("file.append: [name: @f, text: ours]", "a=1\nb=1\nours\n"),
        ("file.append: [name: @f, text: b=1]", "a=1\nb=1\n"),
        ("file.prepend: [name: @f, text: ours]", "ours\na=1\nb=1\n"),
        ("file.replace: [name: @f, pattern: '1', repl: '2']", "a=2\nb=2\n"),
        ("file.keyvalue: [name: @f, key: a, value: 2]", "a=2\nb=1\n"),
        ("file.comment: [name: @f, regex: ^a]", "#a=1\nb=1\n"),
        ("file.line: [name: @f, mode: delete, match: a]", "b=1\n"),
        ("ini.options_present: [name: @f, sections: {a: 2}]", "a=2\nb=1\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("f", "a=1\n");
        apply_after(&sandbox, "echo b=1 >>f", &format!("it: {{{state}}}")).exits(0);
        assert_eq!(sandbox.read("f"), expected, "{state}");
    }
}

#[test]
fn what_appeared_meanwhile_is_not_replaced() {
    for (state, status) in [
        ("file.managed: [name: @f, contents: ours, replace: False]", 0),
        ("file.managed: [name: @f, replace: False]", 0),
        ("file.copy: [name: @f, source: @source]", 0),
        ("file.rename: [name: @f, source: @source]", 0),
        ("file.symlink: [name: @f, target: source]", 2),
        ("file.directory: [name: @f]", 2),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("source", "ours\n");
        apply_after(&sandbox, "echo theirs >f", &format!("it: {{{state}}}")).exits(status);
        assert_eq!(sandbox.read("f") + &sandbox.read("source"), "theirs\nours\n", "{state}");
    }
}

#[test]
fn one_file_that_appeared_among_many_new_ones_is_spared() {
    let sandbox = Sandbox::new();
    let state =
        |n| format!("s{n}: {{file.managed: [name: @f{n}, contents: ours, replace: False]}}\n");
    let states: String = (0..12).map(state).collect();
    let run = apply_after(&sandbox, "echo theirs >f5", &states).exits(0);
    assert_eq!(run.changed("local").len(), 11);
    assert_eq!(sandbox.sh("cat f4 f5 f6; ls -A | grep -c push-").stdout, "ours\ntheirs\nours\n0\n");
}

#[test]
fn a_removal_of_what_has_gone_meanwhile_reports_no_change() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "old\n");
    let run = apply_after(&sandbox, "rm f", "it: {file.absent: [name: @f]}").exits(0);
    assert!(run.changed("local").is_empty());
}

#[test]
fn a_state_is_planned_on_what_its_guards_leave() {
    for (guard, arguments, expected) in [
        ("echo theirs >f", "name: @f, replace: False", "theirs\n"),
        // As first read, this file needs no change.
        ("echo theirs >f; cp f kept", "name: @kept, contents: same", "same\n"),
    ] {
        for more in ["", ", retry: {attempts: 1}"] {
            let sandbox = Sandbox::new();
            sandbox.write("kept", "same\n");
            let state =
                format!("it: {{file.managed: [{arguments}, onlyif: 'cd @; {guard}'{more}]}}");
            apply_after(&sandbox, "true", &state).exits(0);
            let name = if arguments.contains("kept") { "kept" } else { "f" };
            assert_eq!(sandbox.read(name), expected, "{state}");
        }
    }
}

#[test]
fn a_file_that_never_rests_fails_its_state_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("busy", "");
    let state =
        "it: {file.managed: [name: @busy, contents: ours, check_cmd: 'echo >>@busy; true']}";
    let run = apply_after(&sandbox, "true", state).exits(2);
    let comment = run.state("local", "it")["comment"].to_string();
    assert!(comment.contains("/busy changed") && comment.contains("5 times"), "{comment}");
    assert_eq!(sandbox.read("busy"), "\n".repeat(5));
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_function_keeps_what_was_added_meanwhile() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        // The line arrives just after push has read the file.
        host.write_program(
            "/usr/local/bin/head",
            r#"
            #!/bin/sh
            /usr/bin/head "$@"
            for file; do :; done
            if [ -e "$file.next" ]; then cat "$file.next" >>"$file"; rm "$file.next"; fi
            "#,
        );
        for (call, path, theirs, ours) in [
            ("file.append /srv/list ours", "/srv/list", "theirs", "ours"),
            ("hosts.set_host 10.9.9.9 ours", "/etc/hosts", "10.8.8.8 theirs", "ours"),
            ("grains.setval ours 1", "/etc/salt/grains", "theirs: 1", "ours"),
        ] {
            host.write(path, "").write(&format!("{path}.next"), &format!("{theirs}\n"));
            lab.push(&format!("call h1 {call}")).exits(0);
            let text = host.read(path);
            assert!(text.contains("theirs") && text.contains(ours), "{call}: {text}");
        }
    });
}

#[test]
fn an_append_reaches_the_file_that_a_daemon_holds_open() {
    use std::io::Write;

    let sandbox = Sandbox::new();
    sandbox.write("log", "before\n");
    let mut log = std::fs::File::options().append(true).open(sandbox.path("log")).unwrap();
    apply_after(&sandbox, "true", "it: {file.append: [name: @log, text: state]}").exits(0);
    sandbox
        .push(&format!("call local file.append {} function", sandbox.path("log").display()))
        .exits(0);
    writeln!(log, "after").unwrap();
    assert_eq!(sandbox.read("log"), "before\nstate\nfunction\nafter\n");
}
