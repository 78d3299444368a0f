//! `retry`.

use super::{gate, id_of, in_background, kill_controller, listing, local_hosts, wait_at_gate};
use crate::on_both_stores;
use crate::support::{Fault, Lab, Run, Sandbox, json, wait_until};

on_both_stores!(
    failed_and_unstarted_hosts_run_again_as_they_were_asked_to,
    a_host_that_any_try_mended_is_not_run_again,
    of_retries_at_once_only_one_runs
);

const SITE: &str = "
    try:
      cmd.run:
        - name: test ! -e {{ grains.id }}.broken && echo {{ pillar.token }} >>{{ grains.id }}.log
        - cwd: {{ grains.sandbox }}
";

fn hosts(run: &Run) -> Vec<&String> {
    run.json().as_object().unwrap().keys().collect()
}

fn failed_and_unstarted_hosts_run_again_as_they_were_asked_to(sandbox: &Sandbox) {
    local_hosts(sandbox, 10);
    sandbox.write("states/site.sls", SITE).write("h3.broken", "").write("elsewhere/empty", "");
    let apply = "apply states/site.sls --pillar '{token: tok-8f3a91c2}' --batch 2 --max-fail 0";
    let first = id_of(&sandbox.push(apply).exits(2).prints("push jobs retry"));
    let retry = |id: &str| sandbox.sh(&format!("cd elsewhere; $PUSH jobs retry {id} --out json"));

    // The waves and the budget hold again, so h3 takes only h5 with it.
    let second = retry(&first).exits(2);
    assert_eq!(hosts(&second), ["h3", "h5", "h6", "h7", "h8", "h9", "h10"]);
    assert_eq!(second.json()["h6"]["status"], "not_started");
    std::fs::remove_file(sandbox.path("h3.broken")).unwrap();
    let third = in_background(sandbox, &format!("jobs retry {}", id_of(&second)));
    let shown = sandbox.push(&format!("jobs wait {third} --out json")).exits(0);
    for number in 1..=10 {
        assert_eq!(sandbox.read(&format!("h{number}.log")), "tok-8f3a91c2\n");
    }
    assert_eq!(retry(&third).exits(0).warns("no host to retry").json(), &json!({}));

    let jobs = listing(sandbox);
    assert_eq!(jobs[&id_of(&second)]["labels"]["retry_of"], first);
    assert!(!format!("{shown}{}", json!(jobs)).contains("tok-8f3a91c2"));
}

fn a_host_that_any_try_mended_is_not_run_again(sandbox: &Sandbox) {
    local_hosts(sandbox, 2);
    sandbox.write("site.sls", SITE).write("h1.broken", "").write("h2.broken", "");
    let mend = |host| std::fs::remove_file(sandbox.path(&format!("{host}.broken"))).unwrap();
    let retry = |id: &str| sandbox.push(&format!("jobs retry {id} --out json"));
    let first = id_of(&sandbox.push("apply site.sls --pillar '{token: ran}'").exits(2));
    mend("h1");
    let second = id_of(&retry(&first).exits(2));
    assert_eq!(hosts(&retry(&first).exits(2)), ["h2"]);
    sandbox.push(&format!("jobs show {first}")).exits(2).prints("To retry");

    mend("h2");
    assert_eq!(hosts(&retry(&first).exits(0)), ["h2"]);
    for id in [&first, &second] {
        retry(id).exits(0).warns("no host to retry");
        let shown = sandbox.push(&format!("jobs show {id}")).exits(2);
        assert!(!shown.to_string().contains("To retry"), "{shown}");
    }
    assert_eq!(["h1.log", "h2.log"].map(|log| sandbox.read(log)), ["ran\n"; 2]);
}

fn of_retries_at_once_only_one_runs(sandbox: &Sandbox) {
    let command = format!("cd {}; test -e fixed && echo ran >>log", sandbox.path("").display());
    let id = id_of(&sandbox.push(&format!("run local '{command}'")).exits(2));
    sandbox.write("fixed", "");
    for retry in [(); 6].map(|()| sandbox.start(&format!("jobs retry {id}"))) {
        retry.finish();
    }
    assert_eq!(sandbox.read("log"), "ran\n");
}

/// Kills the job's controller while its command is at the gate, and retries it.
fn retry_beside_command(sandbox: &Sandbox, job: &str) -> Run {
    let id = in_background(sandbox, job);
    wait_at_gate(sandbox, 1);
    kill_controller(sandbox, &id);
    let retry = sandbox.start(&format!("jobs retry {id} --out jsonl"));
    wait_until("the retry waits", || retry.stdout().contains("what an earlier try began"));
    sandbox.write("go", "");
    retry.finish()
}

#[test]
fn a_command_that_outlived_its_controller_is_collected_and_not_repeated() {
    for job in ["run local", "call local cmd.run"] {
        let sandbox = Sandbox::new();
        let job = format!("{job} '{}; echo result of $$'", gate(&sandbox));
        let retry = retry_beside_command(&sandbox, &job).exits(0);
        let started = wait_at_gate(&sandbox, 1);
        assert_eq!(started.len(), 1);
        retry.prints(&format!("result of {}", started[0]));
    }
}

#[test]
fn a_collected_failure_and_a_state_run_again_only_after_the_first_copy() {
    for (job, status) in [("run local 'sh job.sh; false'", 2), ("apply site.sls", 0)] {
        let sandbox = Sandbox::new();
        let script = format!("{}; echo end >>started", gate(&sandbox));
        let path = sandbox.write("job.sh", &script).path("job.sh").display().to_string();
        sandbox.write("site.sls", &format!("sh {path}: cmd.run"));
        retry_beside_command(&sandbox, &job.replace("job.sh", &path)).exits(status);
        let ends: Vec<_> = wait_at_gate(&sandbox, 4).iter().map(|line| line == "end").collect();
        assert_eq!(ends, [false, true, false, true]);
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_result_that_a_lost_link_left_unknown_is_collected() {
    Lab::hosts(1).run(|lab| {
        let (relay, host) = (lab.relay("h1"), lab.host("h1"));
        let command = "echo ran >>/srv/log; until test -e /srv/go; do sleep 0.05; done; echo fine";
        let first = lab.start(&format!("run h1 '{command}' --idle-timeout 2"));
        host.wait_for("/srv/log");
        relay.inflict(Fault::Stall);
        let id = id_of(&first.finish().exits(3));
        host.write("/srv/go", "");
        relay.mend();
        lab.push(&format!("jobs retry {id}")).exits(0).prints("fine");
        assert_eq!(host.read("/srv/log"), "ran\n");
    });
}

#[test]
fn no_retry_is_offered_for_what_would_be_refused_again() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "broken: [");
    for job in ["apply site.sls", "call local file.read /a colour=red"] {
        let run = sandbox.push(job);
        let shown = sandbox.push(&format!("jobs show {}", id_of(&run)));
        for run in [run, shown] {
            assert!(run.stderr.contains("1 host") || run.stdout.contains("1 host"), "{run}");
            assert!(!run.to_string().contains("To retry"), "{run}");
        }
    }
    sandbox.push("call local file.read /absent").exits(2).warns("To retry");
}

#[test]
fn a_host_that_left_the_roster_is_not_passed_over() {
    let sandbox = Sandbox::new();
    local_hosts(&sandbox, 4);
    let command = format!("test -e {}", sandbox.path("fixed").display());
    let id = id_of(&sandbox.push(&format!("run '*' '{command}' --shard 2/2")).exits(2));
    local_hosts(sandbox.write("fixed", ""), 3);
    let run = sandbox.push(&format!("jobs retry {id} --out json")).exits(3);
    assert_eq!(hosts(&run), ["h2", "h4"]);
    assert_eq!(
        (&run.json()["h2"]["retcode"], &run.json()["h4"]["status"]),
        (&json!(0), &json!("not_started"))
    );
}

#[test]
fn a_dry_run_is_retried_as_one() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "broken: [");
    let id = id_of(&sandbox.push("apply site.sls --test").exits(1));
    sandbox.write("site.sls", "{{ grains.sandbox }}/made: file.managed");
    sandbox.push(&format!("jobs retry {id}")).exits(0);
    assert!(!sandbox.path("made").exists());
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_skipped_host_is_retried_and_no_password_is_stored() {
    Lab::hosts(2).run(|lab| {
        let roster = lab.read("roster");
        lab.set_entry("h1", json!({ "sudo_passwd": "never-stored-1" }));
        lab.set_entry(
            "h2",
            json!({ "ssh_options": ["ProxyCommand=false"], "passwd": "never-stored-2" }),
        );
        let id = id_of(&lab.push("run '*' 'echo once >>/srv/log' --skip-unreachable").exits(0));
        lab.sh("! grep -r never-stored .state").exits(0);

        lab.write("roster", &roster);
        assert_eq!(hosts(&lab.push(&format!("jobs retry {id} --out json")).exits(0)), ["h2"]);
        assert_eq!(["h1", "h2"].map(|host| lab.host(host).read("/srv/log")), ["once\n"; 2]);
    });
}
