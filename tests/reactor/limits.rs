//! The limits that hold reactions up, and that `status` names each.

use std::collections::BTreeSet;

use super::{
    HOLD, configure, counts, lines, react_with, send, send_many, settles, start, start_with,
    status, wait_for_status, waiting_for,
};
use crate::on_both_stores;
use crate::support::{Lab, Postgres, Sandbox, json, wait_until};

on_both_stores!(
    a_full_queue_refuses_the_sender,
    the_queue_is_bounded_while_the_reactor_is_down,
    the_figures_come_as_an_event,
);

/// Each host's command ends only once all fifty have begun.
fn fifty_orchestrations_run_together(lab: &Lab) {
    configure(lab, "");
    lab.write(
        "react.sls",
        "
        provision:
          runner.state.orchestrate:
            - args:
              - mods: orch
              - pillar: {host: {{ data.host | yaml_encode }}}
    ",
    );
    lab.write(
        "orch.sls",
        "
        long:
          salt.function:
            - name: cmd.run
            - tgt: {{ pillar.host }}
            - arg: ['echo >> /srv/begun; until [ -e /srv/go ]; do sleep 1; done']
    ",
    );
    let reactor = start(lab);
    reactor.wait_for_notice("reactor_worker_threads: 1000, reactor_worker_hwm: 10000");
    let hosts = lab.push("hosts --out json").exits(0);
    let hosts: BTreeSet<_> = hosts.json().as_object().unwrap().keys().collect();
    assert_eq!(hosts.len(), 50);
    hosts.iter().for_each(|host| send(lab, "test/up", json!({ "host": host })));

    let host = lab.host("h1");
    wait_until("all have begun", || host.has("/srv/begun") && host.read("/srv/begun").len() == 50);
    let status =
        wait_for_status(lab, "each names its step", |it| waiting_for(it, "step 'long'") == 50);
    assert_eq!(counts(&status), [0, 50, 0, 0]);
    host.write("/srv/go", "");
    settles(lab, 50, 0);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn fifty_orchestrations_run_together_on_sqlite() {
    Lab::hosts(1).names(50).run(fifty_orchestrations_run_together);
}

#[test]
#[ignore = "needs root, sshd and PostgreSQL: use tests/run"]
fn fifty_orchestrations_run_together_on_postgres() {
    Lab::hosts(1).names(50).run(|lab| {
        let server = Postgres::start();
        lab.store_in(&server);
        fifty_orchestrations_run_together(lab);
    });
}

fn a_full_queue_refuses_the_sender(sandbox: &Sandbox) {
    configure(sandbox, "reactor_worker_threads: 2\nreactor_worker_hwm: 3");
    react_with(sandbox, &format!("echo {{{{ data.n }}}} >> log; {HOLD}"));
    let reactor = start(sandbox);
    reactor.wait_for_notice("reactor_worker_threads: 2, reactor_worker_hwm: 3");
    (1..=2).for_each(|n| send(sandbox, "test/a", json!({ "n": n })));
    wait_until("both run", || lines(sandbox, "log").len() == 2);
    (3..=5).for_each(|n| send(sandbox, "test/a", json!({ "n": n })));

    let refused = sandbox.push("event send test/a -c .").warns("reactor_worker_hwm: 3");
    assert_ne!(refused.status, Some(0));
    reactor.wait_for_notice("error: the queue is full (reactor_worker_hwm: 3); events refused: 1");
    // An event that no rule matches takes no place.
    send(sandbox, "other", json!({}));
    let status = wait_for_status(sandbox, "both name their work", |it| {
        waiting_for(it, "local: cmd.run") == 2
    });
    assert_eq!(counts(&status), [3, 2, 0, 0]);
    assert_eq!(waiting_for(&status, "all are busy (reactor_worker_threads: 2)"), 3);
    assert_eq!(status["events"], json!({ "accepted": 5, "merged": 0, "refused": 1 }));
    assert!(status["oldest_wait"].as_f64().unwrap() > 0.0);

    configure(sandbox, "reactor_worker_threads: 5");
    wait_until("the new limit holds", || lines(sandbox, "log").len() == 5);
    sandbox.write("go", "");
    settles(sandbox, 5, 0);
}

fn the_queue_is_bounded_while_the_reactor_is_down(sandbox: &Sandbox) {
    configure(sandbox, "  - 'salt/job/*': [salt://nothing.sls]\nreactor_worker_hwm: 2");
    react_with(sandbox, "echo ran >> log");
    sandbox.write("nothing.sls", "");
    sandbox.push("run local true -c .").exits(0);
    assert_eq!(counts(&status(sandbox)), [0; 4], "no reactor has asked for the events of jobs");

    (0..2).for_each(|_| send(sandbox, "test/a", json!({})));
    assert_ne!(sandbox.push("event send test/a -c .").warns("queue is full").status, Some(0));
    assert_eq!(waiting_for(&status(sandbox), "a reactor: none is running"), 2);
    sandbox.push("reactor status -c .").exits(0).prints("2 queued, 0 running, 0 done, 0 failed");

    configure(sandbox, "reactor_worker_hwm: 0");
    send(sandbox, "test/a", json!({}));
    let reactor = start(sandbox);
    reactor.wait_for_notice("reactor_worker_hwm: 0 (no bound)");
    settles(sandbox, 3, 0);
    assert_eq!(lines(sandbox, "log").len(), 3);
}

#[test]
fn a_reaction_names_the_limit_on_commands() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    react_with(&sandbox, HOLD);
    let _reactor = start_with(&sandbox, "--per-host 2");
    send_many(&sandbox, 0..5);
    wait_for_status(&sandbox, "three wait", |it| waiting_for(it, "(--per-host 2)") == 3);
    sandbox.write("go", "");
    settles(&sandbox, 5, 0);
}

#[test]
fn a_reaction_names_the_lock_and_the_limit_on_hosts() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    let entry = json!({ "transport": "local" });
    sandbox.write("roster", &json!({ "one": entry, "two": entry }).to_string());
    let hold = json!({ "hold": { "cmd.run": [{ "name": HOLD }, { "cwd": sandbox.path("") }] } });
    sandbox.write("hold.sls", &hold.to_string()).write(
        "react.sls",
        "
        it:
          local.state.apply: [{tgt: {{ data.host }}}, {arg: [hold]}]
    ",
    );
    let _reactor = start_with(&sandbox, "--max-hosts 1");
    send(&sandbox, "test/a", json!({ "host": "one" }));
    wait_for_status(&sandbox, "it runs", |it| waiting_for(it, "one: cmd.run 'hold'") == 1);
    for host in ["one", "one", "two"] {
        send(&sandbox, "test/a", json!({ "host": host }));
    }
    wait_for_status(&sandbox, "each names its limit", |it| {
        waiting_for(it, "one: the host's lock, held by") == 2 && waiting_for(it, "--max-hosts") == 1
    });
    sandbox.write("go", "");
    settles(&sandbox, 4, 0);
}

fn the_figures_come_as_an_event(sandbox: &Sandbox) {
    configure(sandbox, "  - 'push/reactor/stats': [salt://react.sls]\nreactor_stats_interval: 1");
    react_with(
        sandbox,
        "echo {{ data.queued }} {{ data.failed }} {{ data.events.refused }} >> log",
    );
    let _reactor = start(sandbox);
    wait_until("two have come", || lines(sandbox, "log").len() >= 2);
    assert_eq!(lines(sandbox, "log")[0], "0 0 0");
}
