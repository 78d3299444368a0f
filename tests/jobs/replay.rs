//! `show` and `wait` give what the run in the foreground gave.

use super::{gate, id_of, in_background, listing, local_hosts, wait_at_gate};
use crate::on_both_stores;
use crate::support::{Sandbox, json, wait_until};

on_both_stores!(every_kind_of_result_comes_back, a_running_job_shows_its_states_and_no_success);

fn every_kind_of_result_comes_back(sandbox: &Sandbox) {
    local_hosts(sandbox, 3);
    sandbox.write("broken.sls", "a: {file.mangaed: []}").write("elsewhere/empty", "");
    sandbox.write(
        "site.sls",
        "
        changes: test.succeed_with_changes
        maybe: test.{{ 'fail' if grains.id == 'h2' else 'succeed' }}_without_changes
    ",
    );
    let cases = [
        (r#"run 'h*' "printf 'a\0b\377'; echo é >&2; exit 7""#, 2),
        ("apply site.sls", 2),
        ("apply site.sls --batch 1 --max-fail 0", 2),
        ("apply site.sls -t h1 --test --fail-on-change", 4),
        ("apply site.sls -t 'G@id:h3'", 0),
        ("apply broken.sls", 1),
        ("run G@kernel:Plan9 true", 1),
        ("call h1 state.apply site", 0),
        ("run 'h*' 'seq -f é%g 50000; head -c 300000 /dev/zero >&2'", 0),
        ("call h1 test.arg '{1: .nan, $int: 0.1}' 170141183460469231731687303715884105727", 0),
    ];
    for (arguments, exit) in cases {
        let run = sandbox.push(&format!("{arguments} --out json")).exits(exit);
        let replay = format!("cd elsewhere; $PUSH --out json jobs wait {}", id_of(&run));
        assert_eq!(sandbox.sh(&replay).exits(exit).stdout, run.stdout, "{arguments}");
    }
    for (arguments, exit) in &cases[..6] {
        let run = sandbox.push(&format!("{arguments} --max-hosts 1")).exits(*exit);
        let shown = sandbox.push(&format!("jobs show {}", id_of(&run))).exits(*exit);
        let untimed = |text: &str| {
            text.replace(|c: char| c.is_ascii_digit() || c == '.', "").replace(" ms", " s")
        };
        assert_eq!(untimed(&shown.stdout), untimed(&run.stdout), "{arguments}");
    }
    let exits: Vec<_> = listing(sandbox).values().map(|job| job["exit"].clone()).collect();
    assert_eq!(exits[..cases.len()], cases.map(|(_, exit)| json!(exit)));
}

fn a_running_job_shows_its_states_and_no_success(sandbox: &Sandbox) {
    let slow = json!(gate(sandbox));
    sandbox.write(
        "site.sls",
        &format!("first: test.succeed_with_changes\nslow: {{cmd.run: [name: {slow}]}}"),
    );
    let id = in_background(sandbox, "apply site.sls --skip-unreachable");
    wait_at_gate(sandbox, 1);
    let show = || sandbox.push(&format!("jobs show {id} --out json"));
    wait_until("the first state is stored", || show().exits(3).states("local").len() == 1);
    assert_eq!(show().warns("still running").json()["local"]["status"], "unknown");
    assert_eq!(listing(sandbox)[&id]["status"], "running");
    sandbox.push(&format!("jobs retry {id}")).exits(1).warns("still running");

    let waiter = sandbox.start(&format!("jobs wait {id} --out json"));
    sandbox.write("go", "");
    assert_eq!(waiter.finish().exits(0).changed("local"), ["first", "slow"]);
    sandbox.push("jobs list").exits(0).prints(&format!("{id}  succeeded")).prints("apply site");
}

#[test]
fn an_unknown_job_is_bad_usage() {
    let sandbox = Sandbox::new();
    for command in ["show", "wait", "kill", "retry", "resume"] {
        sandbox.push(&format!("jobs {command} 42")).exits(1).warns("no job 42");
        sandbox.push(&format!("jobs {command} ../42")).exits(1).warns("a job id starts with");
    }
    assert_eq!(sandbox.push("jobs show 42 --out json").exits(1).json(), &json!({}));
    assert!(listing(&sandbox).is_empty());
}
