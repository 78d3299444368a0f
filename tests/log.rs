//! `PUSH_LOG`

use crate::support::{Running, Sandbox};

#[test]
fn the_log_says_why_batches_end_and_facts_are_read_again_and_holds_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        r#"
        first: {file.managed: [name: {{ grains.sandbox }}/first, contents: a]}
        'echo "{{ pillar.password }}" >/dev/null': cmd.run
        last: {file.managed: [name: {{ grains.sandbox }}/last, contents: a]}
        "#,
    );
    let apply = r#"apply site.sls --pillar '{password: "MARKER\\it"}'"#;
    let run = Running::spawn(sandbox.command(apply).env("PUSH_LOG", "debug")).finish().exits(0);
    assert!(!run.stderr.contains("MARKER"), "{run}");
    run.warns(
        r#"local: a batch of 1 from 'first' ends: 'echo "**********" >/dev/null' runs a program of the host"#,
    )
    .warns("facts will be read again: 'echo")
    .warns("facts are read for 'last'");

    assert!(!sandbox.push(apply).exits(0).stderr.contains("batch"));
    let run = Running::spawn(sandbox.command(apply).env("PUSH_LOG", "loud")).finish();
    run.exits(1).warns("PUSH_LOG takes `debug` or `off`, not 'loud'");
}
