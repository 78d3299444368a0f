//! Users' own states in `_states/`.

use crate::support::{Lab, Sandbox, json};

const NOTE: &str = r#"
    #!/bin/sh
    case $1.$2 in
      present.check) [ "$(cat "$PUSH_ARG_name" 2>/dev/null)" = "$PUSH_ARG_text" ] || echo 'the text differs' ;;
      present.apply) printf '%s\n' "$PUSH_ARG_text" >"$PUSH_ARG_name" ;;
      echo.*) cat ;;
      *) echo "no function $1" >&2; exit 1 ;;
    esac
"#;

const SITE: &str = r#"
    note:
      note.present:
        - name: {{ grains.get('sandbox', '/srv') }}/it's $(a note)
        - text: "-a\n`b`"
    follows:
      test.succeed_with_changes:
        - onchanges: [note: note]
"#;

fn converges(sandbox: &Sandbox, host: &str, note: &std::path::Path) {
    sandbox.write("_states/note.sh", NOTE).write("site.sls", SITE);
    let dry = sandbox.push("apply site.sls --test --out json").exits(0);
    assert_eq!(dry.state(host, "note")["result"], json!(null));
    assert_eq!(dry.state(host, "note")["changes"], json!({ "summary": "the text differs" }));
    assert!(!note.exists());

    assert_eq!(
        sandbox.push("apply site.sls --out json").exits(0).changed(host),
        ["note", "follows"]
    );
    assert_eq!(std::fs::read_to_string(note).unwrap(), "-a\n`b`\n");
    assert_eq!(sandbox.push("apply site.sls --out json").exits(0).changed(host), [""; 0]);
}

#[test]
fn a_program_is_checked_in_a_dry_run_and_applied_once() {
    let sandbox = Sandbox::new();
    converges(&sandbox, "local", &sandbox.path("it's $(a note)"));
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn it_runs_on_busybox_with_a_noexec_temporary_folder_and_leaves_nothing() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        host.sh("mount -t tmpfs -o noexec tmpfs /tmp");
        converges(lab, "h1", &host.path("/srv/it's $(a note)"));
        assert_eq!(host.sh("ls -A /tmp"), "");
    });
}

#[test]
fn arguments_arrive_as_json_and_a_failure_is_reported() {
    let sandbox = Sandbox::new();
    let saved_on_windows = format!("\u{feff}{}", unindent::unindent(NOTE).replace('\n', "\r\n"));
    sandbox.write("_states/note", &saved_on_windows).write(
        "site.sls",
        "
        a:
          note.echo: [ports: [80, 443], odd-key: null, onlyif: 'true']
        b: note.other
    ",
    );
    let run = sandbox.push("apply site.sls --out json").exits(2);
    assert_eq!(
        run.state("local", "a")["changes"],
        json!({ "name": "a", "ports": [80, 443], "odd-key": null })
    );
    assert_eq!(run.state("local", "b")["comment"], "_states/note other check: no function other");
}

#[test]
fn what_is_not_such_a_program_refuses_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("_states/ufw.py", "#!/usr/bin/python3\n").write("_states/bare", "echo\n");
    sandbox.write("site.sls", "a: ufw.enabled\nb: bare.run\n");
    let run = sandbox.push("apply site.sls").exits(1);
    run.prints("_states/ufw.py").prints("_states/bare must start with");
}
