//! The record of jobs: `--async` and `push jobs`, on SQLite and on PostgreSQL.

mod background;
mod crashes;
mod keeping;
mod library;
mod replay;
mod retry;

use crate::support::{Run, Sandbox, Value, json, wait_until};

/// A command that notes its start in `started`, and then waits until the file `go` exists.
fn gate(sandbox: &Sandbox) -> String {
    format!("cd {}; echo $$ >>started; {}", sandbox.path("").display(), sandbox.held())
}

/// The ids of the shells that have reached the gate.
#[track_caller]
fn wait_at_gate(sandbox: &Sandbox, count: usize) -> Vec<String> {
    let started = || std::fs::read_to_string(sandbox.path("started")).unwrap_or_default();
    wait_until("the commands have started", || started().lines().count() >= count);
    started().lines().map(String::from).collect()
}

/// Hosts `h1` and up, which are all this machine.
fn local_hosts(sandbox: &Sandbox, count: usize) {
    let entry = |name: String| {
        let (grains, state) =
            (json!({ "sandbox": sandbox.path("") }), sandbox.path(".state").join(&name));
        (name, json!({ "transport": "local", "grains": grains, "state_dir": state }))
    };
    let roster: Value = (1..=count).map(|number| entry(format!("h{number}"))).collect();
    sandbox.write("roster", &roster.to_string());
}

#[track_caller]
fn id_of(run: &Run) -> String {
    let id = run
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("job ").filter(|id| !id.contains(' ')));
    id.unwrap_or_else(|| panic!("no id: {run}")).to_owned()
}

#[track_caller]
fn in_background(sandbox: &Sandbox, arguments: &str) -> String {
    let run = sandbox.push(&format!("{arguments} --async")).exits(0);
    assert_eq!((run.stdout.lines().count(), &*run.stderr), (1, ""), "{run}");
    run.stdout.trim_end().to_owned()
}

#[track_caller]
fn listing(sandbox: &Sandbox) -> serde_json::Map<String, Value> {
    let run = sandbox.push("jobs list --out json").exits(0);
    let oldest_first = run.json().as_array().unwrap().iter().rev();
    oldest_first.map(|job| (job["id"].as_str().unwrap().to_owned(), job.clone())).collect()
}

fn signal_controller(sandbox: &Sandbox, id: &str, signal: &str) {
    let by = listing(sandbox)[id]["started_by"].as_str().unwrap().to_owned();
    let process = by.rsplit_once("(pid ").unwrap().1.trim_end_matches(')');
    sandbox.sh(&format!("kill -{signal} {process}")).exits(0);
}

fn kill_controller(sandbox: &Sandbox, id: &str) {
    signal_controller(sandbox, id, "KILL");
    wait_until("the job is dead", || listing(sandbox)[id]["status"] == "dead");
}
