//! `salt.wait_for_event`

use super::stream;
use crate::support::{Run, Running, Sandbox, json, wait_until};

crate::on_both_stores!(a_wait_ends_when_every_id_was_seen, a_resumed_wait_has_missed_nothing);

/// Takes up the orchestration whose controller was killed.
pub(super) fn resume(sandbox: &Sandbox) -> Run {
    job(sandbox, "resume")
}

fn job(sandbox: &Sandbox, verb: &str) -> Run {
    let started = stream(sandbox, "salt/run/*/new");
    sandbox.push(&format!("jobs {verb} {} --out json", started[0]["data"]["jid"].as_str().unwrap()))
}

fn start_waiting(sandbox: &Sandbox, steps: &str) -> Running {
    let running = sandbox.write("steps.sls", steps).start("orchestrate steps.sls --out jsonl");
    wait_until("the wait has begun", || running.stdout().contains(r#""detail":"the event "#));
    running
}

fn send(sandbox: &Sandbox, tag: &str, data: serde_json::Value) {
    sandbox.push(&format!("event send {tag} '{data}'")).exits(0);
}

fn a_wait_ends_when_every_id_was_seen(sandbox: &Sandbox) {
    send(sandbox, "up/stale", json!({ "id": "d" }));
    let running =
        start_waiting(sandbox, "up/*: {salt.wait_for_event: [id_list: [a, b, c, d, local]]}");
    send(sandbox, "down/d", json!({ "id": "d" }));
    send(sandbox, "up/1", json!({ "id": "stranger" }));
    send(sandbox, "up/2", json!({ "id": ["c", "b"] }));
    send(sandbox, "up/3", json!({ "data": { "id": "a" } }));
    sandbox.push("call local event.send up/4").exits(0);
    send(sandbox, "up/5", json!({ "id": "d" }));
    running.finish().exits(0);
    let run = job(sandbox, "show");
    let seen = json!({ "minions_seen": ["b", "c", "a", "local", "d"] });
    assert_eq!(run.state("controller", "up/*")["changes"], seen);
}

fn a_resumed_wait_has_missed_nothing(sandbox: &Sandbox) {
    let steps = "
        up: {salt.wait_for_event: [id_list: [a, b], event_id: name]}
        ready: {salt.wait_for_event: [id_list: [a]]}
    ";
    let running = start_waiting(sandbox, steps);
    send(sandbox, "up", json!({ "name": "a" }));
    running.signal("KILL");
    running.finish();
    send(sandbox, "up", json!({ "name": "b" }));
    send(sandbox, "ready", json!({ "id": "a" }));
    let run = resume(sandbox).exits(0);
    assert_eq!(run.state("controller", "up")["changes"], json!({ "minions_seen": ["a", "b"] }));
}

#[test]
fn an_event_counts_that_came_while_the_step_before_had_no_controller() {
    let sandbox = Sandbox::new();
    let steps = "
        boot:
          cmd.run:
            - name: touch begun; timeout 100 sh -c 'until [ -e go ]; do sleep 0.1; done'
            - cwd: FOLDER
        up: {salt.wait_for_event: [id_list: [a], timeout: 60]}
        pause: {cmd.run: [name: 'true']}
        again: {salt.wait_for_event: [name: up, id_list: [a], timeout: 0]}
    ";
    sandbox.write("steps.sls", &steps.replace("FOLDER", &sandbox.path("").to_string_lossy()));
    let running = sandbox.start("orchestrate steps.sls");
    wait_until("the command has begun", || sandbox.path("begun").exists());
    wait_until("the job has told of itself", || !stream(&sandbox, "*/new").is_empty());
    running.signal("KILL");
    running.finish();
    (0..2).for_each(|_| send(&sandbox, "up", json!({ "id": "a" })));
    sandbox.write("go", "");
    let run = resume(&sandbox).exits(2);
    assert_eq!(run.state("controller", "up")["result"], true);
    assert_eq!(run.state("controller", "again")["comment"], "Timeout value reached.");
}

#[test]
fn a_wait_is_foreseen_by_a_dry_run_and_ended_by_ctrl_c() {
    let sandbox = Sandbox::new();
    let running = start_waiting(&sandbox, "up: {salt.wait_for_event: [id_list: [a]]}");
    running.signal("INT");
    running.finish().exits(130);
    let run = sandbox.push("orchestrate steps.sls --test --out json").exits(0);
    assert!(run.state("controller", "up")["result"].is_null());
    sandbox.push("apply steps.sls").exits(1).prints("orchestrat");
}
