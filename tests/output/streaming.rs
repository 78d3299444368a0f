//! `push run --stream`.

use super::fleet;
use super::formats::events;
use crate::support::{Fault, Lab, wait_until};

#[test]
fn lines_come_while_the_command_runs_and_only_whole() {
    let sandbox = fleet(2);
    let command = format!(
        "echo one; echo oops >&2; printf tw; {}; printf \"o\\nend\"; exit 3",
        sandbox.held()
    );
    let push = sandbox.start(&format!("run '*' '{command}' --stream"));
    wait_until("both hosts are heard", || push.stdout().lines().count() == 2);
    push.wait_for_notice("web002: oops\n");
    sandbox.write("go", "");
    let run = push.finish().exits(2).warns("web001: failed with status 3\n");
    for host in ["web001: ", "web002: "] {
        let lines: Vec<_> = run.stdout.lines().filter_map(|line| line.strip_prefix(host)).collect();
        assert_eq!(lines, ["one", "two", "end"], "{run}");
    }
    assert_eq!((run.stdout.lines().count(), run.stderr.matches("oops").count()), (6, 2), "{run}");
}

#[test]
fn streamed_lines_add_up_to_the_output_within_its_limit() {
    let sandbox = fleet(1);
    let command = "for i in 1 2 3; do seq 200000; sleep 0.2; done; (sleep 1; echo daemon) &";
    for (limit, length) in [(16 << 20, 3 * 1_288_895), (1_500_000, 1_500_000)] {
        let run =
            sandbox.push(&format!("run '*' '{command}' --stream --out jsonl --max-output {limit}"));
        let events = events(&run.exits(0).stdout);
        let streamed: String = events.iter().filter_map(|event| event["text"].as_str()).collect();
        let result = &events.iter().find(|event| event["event"] == "host").unwrap()["value"];
        assert!(result["stdout"] == streamed);
        assert_eq!(streamed.trim_end_matches("daemon\n").len(), length);
    }
    let run = sandbox.push("run '*' 'echo hi' --stream --out json").exits(0).warns("web001: hi\n");
    assert_eq!(run.json()["web001"]["stdout"], "hi\n");
}

#[test]
fn a_secret_printed_in_pieces_is_redacted() {
    let sandbox = fleet(1);
    let pillar = r#"{token: hunter2hunter2, secret: "first-line-of-it\nsecond-line-of-it"}"#;
    let command = format!(
        "echo first-line-of-it; printf hunter2; {}; echo hunter2; echo second-line-of-it",
        sandbox.held()
    );
    let push = sandbox.start(&format!("run '*' '{command}' --stream --pillar '{pillar}'"));
    wait_until("the first line is out", || !push.stdout().is_empty());
    sandbox.write("go", "");
    let run = push.finish().exits(0);
    assert_eq!(run.stdout.lines().count(), 3, "{run}");
    assert!(!run.stdout.contains("hunter2") && !run.stdout.contains("line-of-it"), "{run}");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_cut_link_loses_no_line_and_doubles_none() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let relay = lab.relay("h1");
            let command = "for i in 1 2 3; do seq ${i}00001 ${i}20000; \
                           until test -e /tmp/go$i; do sleep 0.05; done; done";
            let push = lab.start(&format!("run h1 '{command}' --stream"));
            for round in 1..=3 {
                let last = format!("h1: {round}20000\n");
                wait_until("the round is out", || push.stdout().ends_with(&last));
                // The next round's lines are in flight when this strikes.
                relay.inflict_after(60_000, Fault::Cut);
                lab.host("h1").write(&format!("/tmp/go{round}"), "");
            }
            let run = push.finish().exits(0).warns("reconnecting");
            let numbers = (1..=3).flat_map(|round| (1..=20_000).map(move |n| round * 100_000 + n));
            assert!(
                run.stdout == numbers.map(|n| format!("h1: {n}\n")).collect::<String>(),
                "{run}"
            );
        });
    }
}
