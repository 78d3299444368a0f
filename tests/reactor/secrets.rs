//! A reaction gets its event's secrets, and the store never has them.

use super::{HOLD, configure, lines, react_with, send, settles, start};
use crate::support::{Postgres, Running, Sandbox, json, wait_until};

const TABLES: [&str; 6] = ["events", "event_keys", "reactions", "jobs", "job_requests", "job_log"];

/// `stored` gives all that the store holds.
fn react_to_secrets(sandbox: &Sandbox, stored: impl Fn() -> String) {
    configure(sandbox, "");
    react_with(sandbox, &format!("echo {{{{ data.data.note }}}} | tee -a log; {HOLD}; false"));
    sandbox.write(
        "site.sls",
        "'test/{{ pillar.token }}': {event.send: [data: {note: {{ pillar.token }} }]}",
    );
    let reactor = start(sandbox);
    send(sandbox, "test/a", json!({ "password": "MARKER-key", "data": { "note": "MARKER-key" } }));
    send(sandbox, "test/b", json!({ "data": { "note": "db://me:MARKER-url@db" } }));
    sandbox.push("apply site.sls -c . --pillar '{token: MARKER-job}'").exits(0);
    wait_until("all run", || lines(sandbox, "log").len() == 3);
    assert_eq!(lines(sandbox, "log"), ["MARKER-job", "MARKER-key", "db://me:MARKER-url@db"]);

    let running = stored();
    sandbox.write("go", "");
    let status = settles(sandbox, 0, 3).to_string();
    let tail = sandbox.push("event tail -c . --no-follow").exits(0).stdout;
    for text in [running, stored(), status, tail, reactor.stderr()] {
        assert!(text.contains("test/a") && !text.contains("MARKER"), "{text}");
    }
    sandbox.push("event tail -c . --no-follow --show-secrets").exits(0).prints("test/MARKER-job");
}

#[test]
fn sqlite_never_has_them() {
    let sandbox = Sandbox::new();
    let files = "find .state/controller -type f -exec grep -ahoE 'test/a|MARKER.{4}' {} +";
    react_to_secrets(&sandbox, || sandbox.sh(files).stdout);
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn postgres_never_has_them() {
    let (sandbox, server) = (Sandbox::new(), Postgres::start());
    let rows = |table| server.query(&format!("SELECT * FROM {table}"));
    react_to_secrets(sandbox.store_in(&server), || TABLES.map(rows).concat());
}

#[test]
fn a_reactor_without_the_key_fails_the_reaction_and_one_with_it_can_retry() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    react_with(&sandbox, "echo {{ data.token }} >> log");
    let with_key = |arguments| {
        Running::spawn(
            sandbox.command(arguments).env("PUSH_STORE_KEY", "shared-by-the-controllers"),
        )
    };
    with_key(r#"event send test/a '{"token": "MARKER-1"}' -c ."#).finish().exits(0);
    let reactor = start(&sandbox);
    let failure = settles(&sandbox, 0, 1)["failures"][0].clone();
    assert!(failure["reason"].as_str().unwrap().contains("PUSH_STORE_KEY"), "{failure}");
    sandbox.push("event tail --no-follow --show-secrets").exits(1).warns("lacks the key");
    reactor.signal("TERM");
    reactor.finish();

    let _reactor = with_key("reactor run -c .");
    sandbox.push(&format!("reactor retry {} -c .", failure["id"])).exits(0);
    settles(&sandbox, 1, 0);
    assert_eq!(lines(&sandbox, "log"), ["MARKER-1"]);
}
