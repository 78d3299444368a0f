//! What other users of a host can see in its list of processes.

use super::{SECRET, with_pillar};
use crate::support::Lab;

/// Writes the arguments of its shell and of that one's parent, and its environment, to `file`.
fn probe(secret: &str, file: &str) -> String {
    format!(
        "X={secret}; cat /proc/$$/cmdline /proc/$PPID/cmdline >{file}; env >>{file}; echo $X >{file}.got"
    )
}

#[test]
fn a_secret_in_a_commands_text_is_no_argument_of_its_shell() {
    let sandbox = with_pillar(&format!("password: {SECRET}"));
    let at = |name: &str| probe(SECRET, &sandbox.path(name).display().to_string());
    let mut states = format!("{{% do salt.cmd.shell('{}') %}}\n", at("jinja"));
    for (id, argument) in [("state", "name"), ("guard", "onlyif"), ("check", "check_cmd")] {
        let name = if argument == "name" { "shell: /bin/sh" } else { "name: 'true'" };
        states += &format!("{id}: {{cmd.run: [{name}, {argument}: '{}']}}\n", at(id));
    }
    sandbox.write("site.sls", &states).push("apply site.sls").exits(0);
    sandbox.push(&format!("run local '{}'", at("run"))).exits(0);
    sandbox.push(&format!("call local cmd.run 'cmd={}'", at("call"))).exits(0);
    for name in ["jinja", "state", "guard", "check", "run", "call"] {
        let seen = sandbox.read(name);
        let shell = seen.split('\0').take(3).collect::<Vec<_>>().join(" ");
        assert!(shell.contains(" -c ") && !seen.contains("MARKER"), "{name}: {seen}");
        assert_eq!(sandbox.read(&format!("{name}.got")), format!("{SECRET}\n"));
    }
}

#[test]
fn a_command_without_a_secret_is_listed_as_it_was_written() {
    let sandbox = with_pillar(&format!("password: {SECRET}"));
    let file = sandbox.path("seen").display().to_string();
    sandbox.push(&format!("run local '{}'", probe("plain", &file))).exits(0);
    assert!(sandbox.read("seen").contains("-c\0X=plain; cat"));
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_secret_is_no_argument_of_what_changes_the_user() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            lab.host("h1").sh("id deploy || echo deploy:x:900:900::/:/bin/sh >>/etc/passwd");
            let command = probe(SECRET, "/tmp/seen");
            let state =
                format!("a: {{cmd.run: [name: '{command}', runas: deploy, shell: /bin/sh]}}");
            lab.write("site.sls", &state);
            lab.push(&format!("apply site.sls -t h1 --pillar '{{token: {SECRET}}}'")).exits(0);
            let host = lab.host("h1");
            assert!(!host.read("/tmp/seen").contains("MARKER"));
            assert_eq!(host.read("/tmp/seen.got"), format!("{SECRET}\n"));
        });
    }
}
