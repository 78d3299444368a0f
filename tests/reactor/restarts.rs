//! Reactors that are stopped, killed or cut off from their store.

use std::collections::HashSet;

use super::{
    HOLD, configure, counts, lines, react_with, send, send_many, settles, start, status,
    wait_for_status, waiting_for,
};
use crate::on_both_stores;
use crate::support::{Postgres, Sandbox, json, wait_until};

on_both_stores!(work_in_flight_is_resumed_not_repeated, every_event_has_one_reaction_despite_kills);

fn work_in_flight_is_resumed_not_repeated(sandbox: &Sandbox) {
    configure(sandbox, "");
    react_with(sandbox, &format!("echo call >> log; {HOLD}; echo result"));
    let orchestration = "orch:\n  runner.state.orch: [{mods: orch}]\n";
    sandbox.write("react.sls", &(sandbox.read("react.sls") + orchestration));
    sandbox.write("orch.sls", "step:\n  salt.state: [{tgt: local}, {sls: site}]\n");
    let state =
        |command: &str| json!({ "cmd.run": [{ "name": command }, { "cwd": sandbox.path("") }] });
    let site = json!({
        "before": state("echo before >> log"),
        "during": state(&format!("echo during >> log; {HOLD}")),
        "later": state("echo later >> log"),
    });
    sandbox.write("site.sls", &site.to_string());

    let mut reactor = start(sandbox);
    send(sandbox, "test/a", json!({}));
    wait_until("both run", || lines(sandbox, "log").len() == 3);
    let jobs =
        |status: &serde_json::Value| [0, 1].map(|index| status["waiting"][index]["job"].clone());
    let first_jobs = jobs(&status(sandbox));
    for signal in ["KILL", "TERM"] {
        reactor.signal(signal);
        assert_eq!(reactor.finish().status, (signal == "TERM").then_some(0));
        let down =
            wait_for_status(sandbox, "it is missed", |it| waiting_for(it, "none is running") == 2);
        assert_eq!(counts(&down), [2, 0, 0, 0]);
        reactor = start(sandbox);
        wait_until("both are resumed", || reactor.stderr().matches("running as job").count() == 2);
        assert_eq!(jobs(&status(sandbox)), first_jobs);
    }
    sandbox.write("go", "");
    settles(sandbox, 2, 0);
    assert_eq!(lines(sandbox, "log"), ["before", "call", "during", "later"]);
    sandbox.push(&format!("jobs show {}", first_jobs[0])).exits(0).prints("result");
}

/// `REACTOR_EVENTS=10000` gives the full size. PostgreSQL has three reactors, killed in turn.
fn every_event_has_one_reaction_despite_kills(sandbox: &Sandbox) {
    let events: usize = std::env::var("REACTOR_EVENTS").map_or(200, |it| it.parse().unwrap());
    let rounds = (events / 250).max(5);
    configure(sandbox, "");
    react_with(sandbox, "echo {{ data.n }} >> log");
    let is_shared = matches!(sandbox.store(), push_store::Location::Postgres(_));
    let mut reactors: Vec<_> = (0..if is_shared { 3 } else { 1 }).map(|_| start(sandbox)).collect();
    let mut random = fastrand::Rng::with_seed(8);
    for round in 0..rounds {
        let (from, to) = (events * round / rounds, events * (round + 1) / rounds);
        send_many(sandbox, from..to);
        let some = random.usize(from..(from + to) / 2);
        wait_until("some have run", || lines(sandbox, "log").len() > some);
        reactors.remove(0).signal("KILL");
        let total: u64 = counts(&status(sandbox)).iter().sum();
        assert_eq!(total, to as u64);
        // The last one stays dead if there are others to take over.
        if round + 1 < rounds || reactors.is_empty() {
            reactors.push(start(sandbox));
        }
    }
    let status = settles(sandbox, events as u64, 0);
    assert_eq!(status["events"]["accepted"], events);
    let mut expected: Vec<_> = (0..events).map(|number| number.to_string()).collect();
    expected.sort();
    assert!(lines(sandbox, "log") == expected, "a command was lost or repeated");

    let listed = sandbox.push("reactor list -c . --out json").exits(0);
    let reactions = listed.json().as_object().unwrap().values();
    let jobs: HashSet<_> = reactions.map(|reaction| reaction["job"].as_str().unwrap()).collect();
    let recorded = sandbox.push(&format!("jobs list --limit {}", 2 * events)).exits(0).stdout;
    let succeeded = recorded.lines().filter(|line| line.contains("succeeded"));
    assert_eq!(succeeded.filter_map(|line| line.split(' ').next()).collect::<HashSet<_>>(), jobs);
    assert_eq!(jobs.len(), events);
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn a_reactor_outlasts_its_database() {
    let mut server = Postgres::start();
    let sandbox = Sandbox::new();
    configure(sandbox.store_in(&server), "");
    react_with(&sandbox, &format!("echo begun >> log; {HOLD}; echo ended >> log"));
    let reactor = start(&sandbox);
    send(&sandbox, "test/a", json!({}));
    wait_until("it runs", || lines(&sandbox, "log").len() == 1);

    server.stop();
    reactor.wait_for_notice("error: the store cannot be used");
    assert_ne!(sandbox.push("event send test/a -c .").status, Some(0));
    sandbox.write("go", "");
    wait_until("it has ended", || lines(&sandbox, "log").len() == 2);
    server.boot();
    reactor.wait_for_notice("the store answers again");
    send(&sandbox, "test/a", json!({}));
    assert_eq!(settles(&sandbox, 2, 0)["reactors"].as_array().unwrap().len(), 1);
    assert_eq!(lines(&sandbox, "log"), ["begun", "begun", "ended", "ended"]);
    assert!(!reactor.stderr().contains(Postgres::PASSWORD));
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn a_reactor_that_hangs_loses_its_work_and_does_not_repeat_it() {
    let server = Postgres::start();
    let sandbox = Sandbox::new();
    configure(sandbox.store_in(&server), "push_store_lease: 2");
    react_with(&sandbox, &format!("echo begun >> log; {HOLD}"));
    let hanging = start(&sandbox);
    send(&sandbox, "test/a", json!({}));
    wait_until("it runs", || lines(&sandbox, "log").len() == 1);

    let successor = start(&sandbox);
    hanging.signal("STOP");
    successor.wait_for_notice("running as job");
    hanging.signal("CONT");
    sandbox.write("go", "");
    settles(&sandbox, 1, 0);

    drop(successor);
    send(&sandbox, "test/a", json!({}));
    settles(&sandbox, 2, 0);
    assert_eq!(lines(&sandbox, "log"), ["begun", "begun"]);
}
