//! The reactor, on SQLite and on PostgreSQL.

mod failures;
mod files;
mod limits;
mod queue;
mod restarts;
mod secrets;
mod service;

use std::sync::Arc;

use push_store::{Config, NewEvent, QueueRules, Store};

use crate::support::{Running, Sandbox, Value, json, wait_until};

/// A `master` in which each event below `test/` renders `react.sls`, with more `settings`.
fn configure(sandbox: &Sandbox, settings: &str) {
    let master = "file_roots: {base: [.]}\nreactor:\n  - 'test/*': [salt://react.sls]";
    sandbox.write("master.new", &format!("{master}\n{settings}\n"));
    std::fs::rename(sandbox.path("master.new"), sandbox.path("master")).unwrap();
}

/// Each event runs `command` in the sandbox. It may use Jinja.
fn react_with(sandbox: &Sandbox, command: &str) {
    let folder = sandbox.path("");
    let arguments = format!("cwd: {}\n        cmd: |\n          {command}", folder.display());
    let file =
        format!("it:\n  local.cmd.run:\n    - tgt: local\n    - args:\n        {arguments}\n");
    sandbox.write("react.sls", &file);
}

/// A command that waits until the test writes `go`, or has ended.
const HOLD: &str = "until [ -e go ] || [ ! -e roster ]; do sleep 0.2; done";

fn start(sandbox: &Sandbox) -> Running {
    start_with(sandbox, "")
}

fn start_with(sandbox: &Sandbox, options: &str) -> Running {
    let reactor = sandbox.start(&format!("reactor run -c . {options}"));
    reactor.wait_for_notice(" is running");
    reactor
}

#[track_caller]
fn send(sandbox: &Sandbox, tag: &str, data: Value) {
    let mut command = sandbox.command("event send -c .");
    Running::spawn(command.args([tag, &data.to_string()])).finish().exits(0);
}

/// Sends `{"n": N}` for each number. A process for each would take longer than the reactions.
fn send_many(sandbox: &Sandbox, numbers: impl Iterator<Item = usize>) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(Config::new(sandbox.store())).await.unwrap();
        let receipts = numbers.map(|number| {
            let mut event = NewEvent::new("test/many", json!({ "n": number }).to_string());
            event.rules = Some(Arc::new(QueueRules::new(vec!["*".into()], 0)));
            store.publish(event)
        });
        futures::future::try_join_all(receipts).await.unwrap();
    });
}

#[track_caller]
fn status(sandbox: &Sandbox) -> Value {
    sandbox.push("reactor status -c . --out json").exits(0).json().clone()
}

/// Queued, running, done and failed.
fn counts(status: &Value) -> [u64; 4] {
    ["queued", "running", "done", "failed"].map(|name| status[name].as_u64().unwrap())
}

#[track_caller]
fn wait_for_status(sandbox: &Sandbox, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let mut last = Value::Null;
    wait_until(what, || {
        last = status(sandbox);
        holds(&last) || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            false
        }
    });
    last
}

/// Waits until nothing is queued or running, and demands these counts.
#[track_caller]
fn settles(sandbox: &Sandbox, done: u64, failed: u64) -> Value {
    let status = wait_for_status(sandbox, "all have ended", |it| counts(it)[..2] == [0, 0]);
    assert_eq!(counts(&status), [0, 0, done, failed], "{status:#}");
    status
}

/// How many reactions wait for something that has this text.
fn waiting_for(status: &Value, text: &str) -> usize {
    let waiting = status["waiting"].as_array().unwrap().iter();
    waiting.filter(|reaction| reaction["waits_for"].as_str().unwrap().contains(text)).count()
}

fn lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(sandbox.path(file)).unwrap_or_default();
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}
