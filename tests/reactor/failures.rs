//! A reaction that cannot render, or fails, stays in sight and can be retried.

use super::{
    configure, lines, react_with, send, settles, start, status, wait_for_status, waiting_for,
};
use crate::on_both_stores;
use crate::support::{Sandbox, json};

on_both_stores!(
    a_failure_keeps_its_reason_until_it_is_retried,
    an_event_whose_rule_is_missing_can_be_retried,
    reactions_that_cause_each_other_stop,
    a_broken_roster_holds_the_queue
);

fn a_failure_keeps_its_reason_until_it_is_retried(sandbox: &Sandbox) {
    configure(sandbox, "");
    sandbox.write("react.sls", "# a comment\nit: {{ data.absent.key }}\n");
    let reactor = start(sandbox);
    send(sandbox, "test/a", json!({}));
    let failure = &settles(sandbox, 0, 1)["failures"][0];
    assert!(failure["reason"].as_str().unwrap().starts_with("react.sls:2: "), "{failure}");
    reactor.wait_for_notice("error: reaction 1 (test/a, salt://react.sls): failed: react.sls:2");
    drop(reactor);
    sandbox.push("reactor status -c .").exits(0).prints("1 failed").prints("react.sls:2");

    react_with(sandbox, "echo twin >> log");
    let twin = sandbox.read("react.sls").replacen("it:", "twin:", 1);
    react_with(sandbox, "echo try >> log; [ -e mended ] || { echo not yet; exit 3; }");
    sandbox.write("react.sls", &(sandbox.read("react.sls") + &twin));
    sandbox.push("reactor retry 1 -c .").exits(0).prints("queued 1 reaction again");
    let _reactor = start(sandbox);
    let failure = &settles(sandbox, 1, 1)["failures"][0];
    assert_eq!(failure["reason"], "local: retcode 3: not yet");
    let job = failure["job"].as_str().unwrap();
    sandbox.push(&format!("jobs show {job}")).exits(2).prints("not yet");

    sandbox.write("mended", "");
    sandbox.push(&format!("reactor retry {job} -c .")).exits(0);
    settles(sandbox, 2, 0);
    sandbox.push(&format!("jobs retry {job}")).exits(0).warns("no host to retry");
    assert_eq!(lines(sandbox, "log"), ["try", "try", "twin"]);
    sandbox.push("reactor retry 1 -c .").exits(1).warns("no failed reaction has the id '1'");
}

#[test]
fn what_push_cannot_do_fails_alone_and_says_why() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "  - 'test/a': [salt://absent.sls]");
    sandbox.write(
        "react.sls",
        "
        wheel:
          wheel.key.accept: [{match: web1}]
        runner:
          runner.cloud.destroy: [{instances: web1}]
        untargeted: local.test.ping
        unmatched:
          local.test.ping: [{tgt: 'nobody or local'}]
        matcher:
          local.test.ping: [{tgt: local}, {tgt_type: range}]
        requisite:
          local.test.ping: [{tgt: local}, {require: [fine]}]
        positional:
          local.cmd.run: [{tgt: local}, {args: [uptime]}]
        keyword:
          runner.state.orch: [{mods: orch}, {pilar: {}}]
        fine:
          local.test.ping: [{tgt: local}, {pillar: {a: 1}}]
    ",
    );
    let reactor = start(&sandbox);
    send(&sandbox, "test/a", json!({}));
    settles(&sandbox, 1, 9);
    reactor.wait_for_notice("react.sls:17: 'pillar' has no effect here");
    let mut listed = sandbox.push("reactor list -c . --state failed").exits(0);
    for reason in [
        "react.sls:2: 'wheel.key.accept' is not supported",
        "push has no runner cloud.destroy",
        "react.sls:5: local.test.ping needs its argument 'tgt'",
        "no host matches 'nobody or local'",
        "the matcher 'range' is not supported",
        "react.sls:11: a reaction cannot have 'require'",
        "react.sls:13: 'args' takes keywords",
        "'pilar'",
        "'absent.sls' is not in the 'base' environment",
    ] {
        listed = listed.prints(reason);
    }
    sandbox.push("reactor dismiss --all -c .").exits(0).prints("dismissed 9 reactions");
    assert_eq!(settles(&sandbox, 1, 0)["dismissed"], 9);
}

#[test]
fn what_is_logged_and_shown_stays_text() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    sandbox.write(
        "react.sls",
        "
        {{ data.text | yaml_encode }}:
          local.test.ping: [{tgt: {{ data.text | yaml_encode }}}]
    ",
    );
    let reactor = start(&sandbox);
    send(&sandbox, "test/\u{202e}", json!({ "text": "\u{1b}[2J\0\nerror: forged" }));
    settles(&sandbox, 0, 1);
    reactor.wait_for_notice("no host matches");
    let shown = ["status", "status --out json", "list"]
        .map(|command| sandbox.push(&format!("reactor {command}")).exits(0).stdout);
    for text in shown.into_iter().chain([reactor.stderr()]) {
        assert!(text.contains("forged"), "{text}");
        assert!(
            !text.contains(['\u{1b}', '\0', '\u{202e}']) && !text.contains("\nerror: forged"),
            "{text}"
        );
    }
}

#[test]
fn a_secret_in_an_event_stays_out_of_the_reason() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    sandbox.write("react.sls", "it: {{ data.password }}: :\n");
    let reactor = start(&sandbox);
    send(&sandbox, "test/a", json!({ "password": "correct-horse" }));
    let status = settles(&sandbox, 0, 1).to_string();
    reactor.wait_for_notice("**********");
    assert!(!(status + &reactor.stderr()).contains("correct-horse"));
}

fn reactions_that_cause_each_other_stop(sandbox: &Sandbox) {
    configure(sandbox, "reactor_max_depth: 3");
    sandbox.write(
        "react.sls",
        "
        again:
          local.event.send:
            - tgt: local
            - arg: [test/again]
    ",
    );
    let reactor = start(sandbox);
    send(sandbox, "test/a", json!({}));
    let reason = &settles(sandbox, 3, 1)["failures"][0]["reason"];
    assert!(reason.as_str().unwrap().contains("reactor_max_depth: 3"), "{reason}");
    reactor.wait_for_notice("caused each other");
}

#[test]
fn a_chain_that_goes_through_a_command_stops_too() {
    for send_again in ["event send test/again -c .", "call local event.send test/again -c ."] {
        let sandbox = Sandbox::new();
        configure(&sandbox, "reactor_max_depth: 3");
        let push = env!("CARGO_BIN_EXE_push");
        react_with(&sandbox, &format!("echo $PUSH_REACTION_DEPTH >>log; {push} {send_again}"));
        let _reactor = start(&sandbox);
        send(&sandbox, "test/a", json!({}));
        let reason = &settles(&sandbox, 3, 1)["failures"][0]["reason"];
        assert!(reason.as_str().unwrap().contains("reactor_max_depth: 3"), "{reason}");
        assert_eq!(lines(&sandbox, "log"), ["1", "2", "3"]);
    }
}

fn an_event_whose_rule_is_missing_can_be_retried(sandbox: &Sandbox) {
    configure(sandbox, "");
    react_with(sandbox, "echo ran >> log");
    send(sandbox, "test/a", json!({}));
    sandbox.write("master", "reactor: [{other: [salt://react.sls]}]");
    let _reactor = start(sandbox);
    assert_eq!(
        settles(sandbox, 0, 1)["failures"][0]["reason"],
        "no rule in master matches its tag"
    );

    configure(sandbox, "");
    sandbox.push("reactor retry --all -c .").exits(0).prints("queued 1 reaction again");
    settles(sandbox, 1, 0);
    assert_eq!(lines(sandbox, "log"), ["ran"]);
}

fn a_broken_roster_holds_the_queue(sandbox: &Sandbox) {
    configure(sandbox, "");
    react_with(sandbox, "echo ran >> log");
    let reactor = start(sandbox);
    let roster = sandbox.read("roster");
    sandbox.write("roster", "local: [unclosed\n");
    send(sandbox, "test/a", json!({}));
    wait_for_status(sandbox, "it names the roster", |it| waiting_for(it, "roster:") == 1);
    reactor.wait_for_notice("reactions wait until that is over");
    assert_eq!(status(sandbox)["failed"], 0);

    sandbox.write("roster", &roster);
    settles(sandbox, 1, 0);
    assert_eq!(lines(sandbox, "log"), ["ran"]);
}

#[test]
fn a_reaction_can_be_retried_as_a_job() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    let _reactor = start(&sandbox);
    send(&sandbox, "test/a", json!({}));
    let failed_job = || settles(&sandbox, 0, 1)["failures"][0]["job"].clone();
    let unrendered = failed_job();
    sandbox.push(&format!("jobs show {unrendered}")).exits(1).prints("'react.sls' is not in");

    react_with(&sandbox, "[ -e mended ]");
    sandbox.push(&format!("jobs retry {unrendered}")).exits(0).warns("queued again");
    let job = failed_job();
    sandbox.push(&format!("jobs retry {job}")).exits(2);
    assert_eq!(failed_job(), job);
    sandbox.write("mended", "");
    sandbox.push(&format!("jobs retry {job}")).exits(0);
    settles(&sandbox, 1, 0);
}
