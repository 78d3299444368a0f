//! `--async`, and `kill`.

use super::{
    gate, in_background, kill_controller, listing, local_hosts, signal_controller, wait_at_gate,
};
use crate::on_both_stores;
use crate::support::{Lab, Running, Sandbox, wait_until};

on_both_stores!(kill_ends_the_commands_of_one_job, a_dead_job_is_neither_running_nor_passed);

#[test]
fn the_job_keeps_none_of_the_callers_pipes_and_outlives_its_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", &format!("{}; echo done", gate(&sandbox)));
    // The substitution ends only when every copy of its pipe is closed.
    let piped =
        "echo $($PUSH run -i <(cat roster) local \"$(cat job.sh)\" --async 2>&1 3>&1 17>&1)";
    let piped = sandbox.sh(piped).exits(0).stdout;
    let mut terminal = sandbox.on_terminal("run local \"$(cat job.sh)\" --async");
    let typed = Running::spawn(&mut terminal).finish().exits(0).stdout;
    wait_at_gate(&sandbox, 2);
    sandbox.write("go", "");
    for id in [piped, typed] {
        sandbox.push(&format!("jobs wait {}", id.trim())).exits(0).prints("done");
    }
}

#[test]
fn mistakes_are_told_in_the_foreground() {
    let sandbox = Sandbox::new();
    for (arguments, complaint) in [
        ("run nobody true", "no host matches"),
        ("run local true -i missing", "missing"),
        ("run local true --stream", "cannot do --stream"),
        ("apply --pillar '[1]'", "must be a mapping"),
        ("call local test.ping --test", "only for applying states"),
        ("run local true --store mysql://localhost/push", "expected postgres://"),
    ] {
        let run = sandbox.push(&format!("{arguments} --async")).exits(1).warns(complaint);
        assert_eq!(run.stdout, "");
    }
    assert!(listing(&sandbox).is_empty());
}

#[test]
fn the_format_and_the_limits_go_with_the_job() {
    let sandbox = Sandbox::new();
    let id = in_background(
        &sandbox,
        &format!("run local '{}' --timeout 0.2 --out json", gate(&sandbox)),
    );
    let waited = sandbox.push(&format!("jobs wait {id}")).exits(2);
    assert_eq!(waited.json()["local"]["status"], "timed_out");
    let shown = sandbox.push(&format!("jobs show {id} --out highstate")).exits(2);
    assert!(shown.stdout.starts_with("local"), "{shown}");
}

fn kill_ends_the_commands_of_one_job(sandbox: &Sandbox) {
    local_hosts(sandbox, 2);
    let doomed = in_background(sandbox, &format!("run '*' '{}' --batch 1", gate(sandbox)));
    let shell = wait_at_gate(sandbox, 1).remove(0);
    let spared = in_background(sandbox, &format!("run h1 '{}'", gate(sandbox)));
    wait_at_gate(sandbox, 2);

    sandbox.push(&format!("jobs kill {doomed}")).exits(0).warns("has been stopped");
    wait_until("the command is gone", || {
        !std::fs::read_to_string(format!("/proc/{shell}/cmdline")).is_ok_and(|it| !it.is_empty())
    });
    let shown = sandbox.push(&format!("jobs wait {doomed} --out json")).exits(130);
    assert_eq!(shown.json()["h1"]["status"], "interrupted");
    assert_eq!(shown.json()["h2"]["status"], "not_started");

    sandbox.write("go", "");
    sandbox.push(&format!("jobs wait {spared}")).exits(0);
    sandbox.push(&format!("jobs kill {spared}")).exits(0).warns("had already ended");
    sandbox.push(&format!("jobs show {spared}")).exits(0);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn kill_reaches_the_commands_of_an_orchestration_over_ssh() {
    Lab::hosts(2).run(|lab| {
        lab.write("deploy.sls", "
            slow: {salt.function: [name: cmd.run, tgt: '*', arg: ['touch /srv/started; sleep 3001']]}
            next: {salt.function: [name: cmd.run, tgt: '*', arg: [touch /srv/next], require: [slow]]}
        ");
        let id = in_background(lab, "orchestrate deploy.sls");
        let hosts = ["h1", "h2"].map(|host| lab.host(host));
        hosts.iter().for_each(|host| host.wait_for("/srv/started"));
        lab.push(&format!("jobs kill {id}")).exits(0);
        for host in hosts {
            wait_until("the command is gone", || host.try_sh("pgrep -fx 'sleep 3001'").status == Some(1));
            host.sh("test ! -e /srv/next");
        }
        lab.push(&format!("jobs wait {id}")).exits(130);
    });
}

#[test]
fn a_kill_that_is_not_obeyed_says_so_and_stands() {
    let sandbox = Sandbox::new();
    let id = in_background(&sandbox, &format!("run local '{}'", gate(&sandbox)));
    wait_at_gate(&sandbox, 1);
    signal_controller(&sandbox, &id, "STOP");
    let kill = sandbox.sh(&format!("PUSH_STORE_TIMEOUT=1 $PUSH jobs kill {id}"));
    signal_controller(&sandbox, &id, "CONT");
    kill.exits(3).warns("has not obeyed yet");
    sandbox.push(&format!("jobs wait {id}")).exits(130);
}

fn a_dead_job_is_neither_running_nor_passed(sandbox: &Sandbox) {
    local_hosts(sandbox, 2);
    let slow = crate::support::json!(gate(sandbox));
    sandbox.write(
        "site.sls",
        &format!(
            "
        quick: test.succeed_without_changes
        {{% if grains.id == 'h2' %}}slow: {{cmd.run: [name: {slow}]}}{{% endif %}}
    "
        ),
    );
    let id = in_background(sandbox, "apply site.sls");
    let show = || sandbox.push(&format!("jobs show {id} --out json")).exits(3);
    wait_at_gate(sandbox, 1);
    wait_until("h1 is stored", || show().json()["h1"].get("status").is_none());
    let waiter = sandbox.start(&format!("jobs wait {id} --out json"));
    kill_controller(sandbox, &id);

    for run in [waiter.finish().exits(3), show()] {
        let run = run.warns("is dead");
        assert_eq!(run.state("h1", "quick")["result"], true);
        assert_eq!(run.json()["h2"]["status"], "unknown");
    }
    sandbox.push(&format!("jobs resume {id}")).exits(1).warns("only retried");
    sandbox.push(&format!("jobs kill {id}")).exits(3).warns("may still be running");
    assert_eq!(listing(sandbox)[&id]["status"], "interrupted");

    sandbox.write("go", "");
    let retried =
        sandbox.push(&format!("jobs retry {id} --out json")).exits(0).warns("still run, on h2");
    assert_eq!(retried.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["h2"]);
}
