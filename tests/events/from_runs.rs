//! `event.send`, `fire_event`, and the events of jobs.

use super::{stream, tags};
use crate::support::{Sandbox, Value, json, wait_until};

crate::on_both_stores!(
    a_job_tells_of_its_start_its_hosts_and_its_end,
    a_resumed_job_sends_nothing_twice
);

/// The data of the one event that has this tag.
#[track_caller]
fn only(sandbox: &Sandbox, tag: &str) -> Value {
    let events = stream(sandbox, tag);
    assert_eq!(events.len(), 1, "{tag}: {events:?}");
    events[0]["data"].clone()
}

#[test]
fn the_function_sends_in_the_name_of_the_host() {
    let sandbox = Sandbox::new();
    let call = "call local event.send app/up '{a: 1, id: other}' b=2 with_grains=[sandbox,nothing] \
        with_pillar=True 'preload={c: 3, id: other}' --pillar '{p: 4}' --out json";
    assert_eq!(sandbox.push(call).exits(0).json()["local"]["return"], true);
    let event = only(&sandbox, "app/up");
    assert_eq!(
        [&event["id"], &event["tag"], &event["c"]],
        [&json!("local"), &json!("app/up"), &json!(3)]
    );
    let grains = json!({ "sandbox": sandbox.path("").components().as_path() });
    let data = json!({ "grains": grains, "pillar": { "p": 4 }, "b": 2, "a": 1, "id": "other" });
    assert_eq!(event["data"], data);
    sandbox.push("call local event.send ''").exits(2).prints("tag cannot be empty");
}

const SENDERS: &str = "
    {% do salt['event.send']('app/template') %}
    changes: {test.succeed_with_changes: [fire_event: True, name: \"two\\nlines\"]}
    app/sent: {event.send: [data: {n: 1}, extra: 2, require: [changes]]}
    app/quiet: {event.send: [show_changed: False]}
    app/watched: {event.wait: [data: {n: 3}, watch: [changes]]}
    app/idle: {event.wait: [watch: [app/quiet]]}
    fails: {test.fail_without_changes: [fire_event: my/failure]}
";

#[test]
fn states_send_in_their_order() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("site.sls", SENDERS).push("apply site.sls --out json").exits(2);
    assert_eq!(run.changed("local"), ["changes", "app/sent", "app/watched"]);
    assert_eq!(
        run.state("local", "app/sent")["changes"],
        json!({ "tag": "app/sent", "data": { "n": 1 } })
    );
    let jid = only(&sandbox, "*/new")["jid"].as_str().unwrap().to_owned();
    let sent: Vec<_> = tags(&sandbox, "").iter().map(|tag| tag.replace(&jid, "JID")).collect();
    let expected = [
        "salt/job/JID/new",
        "app/template",
        "salt/state_result/JID/local/two lines",
        "app/sent",
        "app/quiet",
        "app/watched",
        "salt/state_result/JID/local/my/failure",
        "salt/job/JID/ret/local",
        "salt/job/JID/end",
    ];
    assert_eq!(sent, expected);
    assert_eq!(only(&sandbox, "app/sent")["data"], json!({ "extra": 2, "n": 1 }));
    let failure = only(&sandbox, "*/my/failure");
    assert_eq!(failure["id"], "local");
    assert_eq!(&failure["data"]["ret"], run.state("local", "fails"));
}

#[test]
fn what_only_looks_sends_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("site.sls", SENDERS).push("apply site.sls --test --out json").exits(2);
    assert_eq!(run.state("local", "app/sent")["result"], Value::Null);
    for command in ["show site.sls", "check site.sls", "hosts"] {
        sandbox.push(command).exits(0);
    }
    sandbox.write("steps.sls", "try: {salt.state: [tgt: local, sls: site, test: True]}");
    sandbox.push("orchestrate steps.sls").exits(2);
    sandbox.write("roster", "local: {transport: local, minion_opts: {test: True}}");
    sandbox.push("apply site.sls").exits(2);
    assert_eq!([tags(&sandbox, "app/*"), tags(&sandbox, "salt/state_result/*")].concat(), [""; 0]);
    assert_eq!(tags(&sandbox, "*/new").len(), 2);
}

#[test]
fn a_full_queue_fails_a_send_and_warns_of_a_fired_result() {
    let sandbox = Sandbox::new();
    sandbox.write("master", "{reactor_worker_hwm: 1, reactor: [{'*/up': [up.sls]}]}");
    sandbox.write(
        "site.sls",
        "{a/up: event.send, b/up: event.send, c/up: {test.nop: [fire_event: True]}}",
    );
    let run =
        sandbox.push("apply site.sls -c . --out json").exits(2).warns("reactor_worker_hwm: 1");
    let results: Vec<_> = run.states("local").iter().map(|state| &state["result"]).collect();
    assert_eq!(results, [true, false, true]);
    assert_eq!(tags(&sandbox, "*/up"), ["a/up"]);
}

fn a_job_tells_of_its_start_its_hosts_and_its_end(sandbox: &Sandbox) {
    sandbox.push("run local 'echo hello; exit 3'").exits(2);
    let [new, ret, end] =
        ["new", "ret/local", "end"].map(|it| only(sandbox, &format!("salt/job/*/{it}")));
    let pick =
        |data: &Value, keys: &[&str]| Value::from_iter(keys.iter().map(|key| data[key].clone()));
    assert_eq!(pick(&new, &["fun", "tgt", "minions"]), json!(["cmd.run", "local", ["local"]]));
    assert_eq!(
        pick(&ret, &["id", "success", "retcode", "return"]),
        json!(["local", false, 3, "hello\n"])
    );
    assert_eq!(pick(&end, &["jid", "success", "retcode"]), json!([new["jid"], false, 2]));
    sandbox.push(&format!("jobs show {}", new["jid"].as_str().unwrap())).prints("hello");

    sandbox.write("steps.sls", "ping: {salt.function: [name: test.ping, tgt: local]}");
    sandbox.push("orchestrate steps.sls").exits(0);
    assert_eq!(only(sandbox, "salt/run/*/new")["fun"], "runner.state.orchestrate");
    assert_eq!(only(sandbox, "salt/run/*/ret")["success"], true);
    assert_eq!(stream(sandbox, "").len(), 5);
}

#[test]
fn a_result_too_large_for_an_event_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.push("run local 'yes | head -c 2000000' --out json").exits(0);
    let event = only(&sandbox, "*/ret/local");
    assert_eq!([&event["truncated"], &event["success"]], [true, true]);
    assert!(event["return"].is_null());
}

fn a_resumed_job_sends_nothing_twice(sandbox: &Sandbox) {
    let folder = sandbox.path("").display().to_string();
    let site = "
        {% do salt['event.send']('app/template') %}
        first: {event.send: [name: app/same, fire_event: first]}
        across:
          module.run:
            - event.send: [app/across]
            - cmd.shell: ['cd FOLDER; touch begun; timeout 100 sh -c \"until [ -e go ]; do sleep 0.1; done\"']
            - event.send:again: [app/across]
        second: {event.send: [name: app/same]}
    ";
    sandbox.write("site.sls", &site.replace("FOLDER", &folder));
    sandbox.write("steps.sls", "{one: &step {salt.state: [tgt: local, sls: site]}, two: *step}");
    let first = sandbox.start("orchestrate steps.sls");
    wait_until("the command has begun", || sandbox.path("begun").exists());
    first.signal("KILL");
    first.finish();
    sandbox.write("go", "");
    super::waiting::resume(sandbox).exits(0);

    let once = ["app/template", "app/same", "app/across", "app/across", "app/same"];
    assert_eq!(tags(sandbox, "app/*"), [once, once].concat());
    assert_eq!(tags(sandbox, "*/first").len(), 2);
    assert_eq!(tags(sandbox, "salt/run/*").len(), 2);
}
