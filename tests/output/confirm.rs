//! `--confirm`.

use super::{add_unreachable, fleet};
use crate::support::{Running, Sandbox, Value, wait_until};

const SITE: &str = "it: {file.directory: [name: '{{ grains.sandbox }}made{{ grains.number }}']}";

/// Starts push on a terminal, and waits for its question.
fn asked(sandbox: &Sandbox, arguments: &str) -> Running {
    let push = Running::spawn(sandbox.on_terminal(arguments).env("NO_COLOR", "1"));
    wait_until("push asks", || push.stdout().contains("? [y/N] "));
    assert!(!sandbox.path("made1").exists());
    push
}

#[test]
#[ignore = "needs util-linux's script: use tests/run"]
fn only_a_yes_applies_what_the_dry_run_showed() {
    let sandbox = fleet(2);
    sandbox.write("site.sls", SITE);
    for (keys, status) in [("n\n", 1), ("\n", 1), ("yes please\n", 1), ("\x04", 1), ("\x03", 130)] {
        let mut push = asked(&sandbox, "apply site --confirm");
        push.type_keys(keys);
        push.finish()
            .exits(status)
            .prints("web001, web002: 1 would change")
            .prints("nothing was applied");
        assert!(!sandbox.path("made1").exists());
    }

    add_unreachable(&sandbox);
    let mut push = asked(&sandbox, "apply site --confirm --batch 1 --out json >out.json");
    assert!(push.stdout().contains("down had no dry run") && !push.stdout().contains("wave"));
    push.type_keys("Y\n");
    push.finish().exits(3).prints("Apply to 3 hosts?").prints("wave 2 of 3");
    let results: Value = sandbox.read("out.json").parse().unwrap();
    assert_eq!(results["web002"].as_object().unwrap().values().next().unwrap()["result"], true);
    assert!(sandbox.path("made1").exists() && sandbox.path("made2").exists());
}

#[test]
#[ignore = "needs util-linux's script: use tests/run"]
fn an_orchestration_is_confirmed_too_and_a_refused_tree_is_not_asked_about() {
    let sandbox = fleet(1);
    sandbox
        .write("site.sls", SITE)
        .write("deploy.sls", "roll: {salt.state: [tgt: '*', sls: site]}");
    let mut push = asked(&sandbox, "orchestrate deploy --confirm");
    push.type_keys("y\n");
    push.finish().exits(0).prints("web001: 1 would change").prints("web001: 1 changed");

    let run = Running::spawn(&mut sandbox.on_terminal("apply missing --confirm")).finish().exits(1);
    assert!(!run.stdout.contains("[y/N]"), "{run}");
}

#[test]
fn it_is_refused_where_nobody_can_answer_or_nothing_can_be_shown() {
    let sandbox = fleet(1);
    sandbox.write("site.sls", SITE);
    sandbox.sh("yes | \"$PUSH\" apply site --confirm").exits(1).warns("needs a terminal");
    sandbox.push("apply site --confirm --async").exits(1).warns("--async");
    sandbox.push("apply site --confirm test=True").exits(1).warns("in a dry run");
    sandbox.push("call '*' test.ping --confirm").exits(1).warns("only for applying states");
    assert!(!sandbox.path("made1").exists());
}
