//! Ctrl-C, deadlines, and saying what push is waiting for.

use crate::support::{Fault, Host, Lab, Running, Sandbox, json, wait_until};

const WITH_CHILD: &str = "sleep 601 & touch /tmp/begun; sleep 600";

fn wait_until_ended(host: &Host) {
    wait_until("the command and its child are gone", || {
        !host.is_running("sleep 600") && !host.is_running("sleep 601")
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_first_ctrl_c_lets_the_running_state_finish_and_starts_nothing() {
    Lab::hosts(3).run(|lab| {
        lab.write(
            "site.sls",
            "
            held: {cmd.run: [name: 'touch /tmp/begun; until test -e /tmp/go; do sleep 0.02; done']}
            /srv/later: file.directory
            ",
        );
        lab.host("h1").write("/tmp/go", "");
        let push = lab.start("apply site --max-hosts 1 --out json");
        lab.host("h2").wait_for("/tmp/begun");
        push.signal("INT");
        push.wait_for_notice("Ctrl-C again");
        lab.host("h2").write("/tmp/go", "");

        let run =
            push.finish().exits(130).warns("succeeded: h1\n  interrupted: h2\n  not started: h3\n");
        assert_eq!(run.changed("h1"), ["held", "/srv/later"]);
        assert_eq!(run.json()["h2"]["status"], "interrupted");
        assert_eq!(run.changed("h2"), ["held"]);
        assert_eq!(run.state("h2", "held")["result"], true);
        assert!(!lab.host("h2").has("/srv/later"));
        assert_eq!(run.json()["h3"]["status"], "not_started");
        assert_eq!(lab.host("h3").logins(), 0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_guard_is_finished_once_after_the_first_ctrl_c_and_ended_by_the_second() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let interrupted_in = |guard: &str| {
            host.sh("rm -f /tmp/begun");
            lab.write(
                "site.sls",
                &format!(
                    "
                first: {{test.nop: [unless: '{guard}']}}
                second: {{test.nop: [unless: touch /srv/later]}}
            "
                ),
            );
            let push = lab.start("apply site --out json");
            host.wait_for("/tmp/begun");
            push.signal("INT");
            push.wait_for_notice("Ctrl-C again");
            wait_until("push has logged in again", || host.logins() % 2 == 0);
            push
        };

        let push =
            interrupted_in("echo ran >>/tmp/begun; until test -e /tmp/go; do sleep 0.02; done");
        host.write("/tmp/go", "");
        assert_eq!(push.finish().exits(130).states("h1").len(), 1);
        assert_eq!(host.read("/tmp/begun"), "ran\n");

        let push = interrupted_in(WITH_CHILD);
        push.signal("INT");
        push.finish().exits(130);
        wait_until_ended(&host);
        assert!(!host.has("/srv/later"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_second_ctrl_c_ends_the_process_group_under_sudo_too() {
    Lab::hosts(2).run(|lab| {
        lab.set_entry("h2", json!({ "user": "deploy", "sudo": true }));
        lab.write("site.sls", &format!("{WITH_CHILD}: cmd.run"));
        let hosts = [lab.host("h1"), lab.host("h2")];
        for command in ["apply site".to_owned(), format!("run '*' '{WITH_CHILD}'")] {
            let push = lab.start(&format!("{command} --out json"));
            hosts.iter().for_each(|host| host.wait_for("/tmp/begun"));
            push.signal("INT");
            push.wait_for_notice("Ctrl-C again");
            assert!(hosts.iter().all(|host| host.is_running("sleep 601")));
            push.signal("INT");
            push.finish().exits(130).warns("interrupted: h1, h2");
            for host in &hosts {
                wait_until_ended(host);
                host.sh("rm /tmp/begun");
            }
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_cancelled_ci_job_still_gets_its_results() {
    Lab::hosts(1).run(|lab| {
        let push = lab.start(&format!("run h1 '{WITH_CHILD}' --out json"));
        lab.host("h1").wait_for("/tmp/begun");
        push.signal("TERM");
        assert_eq!(push.finish().exits(130).json()["h1"]["status"], "interrupted");
        wait_until_ended(&lab.host("h1"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_deadline_ends_whatever_is_running_and_frees_the_host() {
    for plan in [Lab::hosts(4), Lab::hosts(4).busybox()] {
        plan.run(|lab| {
            lab.write(
                "top.sls",
                "base: {h1: [command], h2: [guard], h3: [template], h4: [stubborn]}",
            )
            .write("command.sls", &format!("done: test.nop\n{WITH_CHILD}: cmd.run"))
            .write("guard.sls", &format!("a: {{test.nop: [unless: {WITH_CHILD}]}}"))
            .write(
                "template.sls",
                &format!("# {{{{ salt['cmd.run']('{WITH_CHILD}', python_shell=True) }}}}"),
            )
            .write("stubborn.sls", &format!("trap '' TERM; {WITH_CHILD}: cmd.run"))
            .write("quick.sls", "a: test.nop");
            let run = lab.push("apply --timeout 3 --out json").exits(2).warns("timed out: h[1-4]");
            assert_eq!(run.json()["h1"]["status"], "timed_out");
            assert_eq!(run.state("h1", "done")["result"], true);
            for host in ["h1", "h2", "h3", "h4"].map(|name| lab.host(name)) {
                assert!(host.has("/tmp/begun"));
                wait_until_ended(&host);
            }
            lab.push("apply quick --lock-wait 5").exits(0);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_slow_host_is_waited_for_and_named_and_a_silent_one_is_given_up() {
    Lab::hosts(2).run(|lab| {
        let held = "touch /tmp/begun; until test -e /tmp/go; do sleep 0.02; done";
        lab.write("site.sls", &format!("quick: test.nop\nmigrate: {{cmd.run: [name: '{held}']}}"));
        let relay = lab.relay("h2");
        let push = lab.start("apply site --idle-timeout 2");
        lab.host("h2").wait_for("/tmp/begun");
        relay.inflict(Fault::Stall);
        push.wait_for_notice("1 of 2 hosts done\n  unknown: h2: ");
        push.wait_for_notice("waiting on cmd.run migrate: h1 (");
        lab.host("h1").write("/tmp/go", "");
        push.finish()
            .exits(3)
            .prints("h1: 1 changed, 1 unchanged")
            .prints("Before that: 1 unchanged");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_slow_guard_in_a_batch_is_named_and_timed_and_holds_back_no_earlier_result() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        lab.write(
            "site.sls",
            "
            /srv/early: {file.managed: [contents: x]}
            quick: {cmd.run: [name: 'true']}
            held: {test.nop: [unless: 'sleep 0.5; until test -e /tmp/go; do sleep 0.02; done']}
            /srv/late: {file.managed: [contents: x]}
        ",
        );
        let start = |options| {
            host.sh("rm -f /srv/* /tmp/go");
            let push = lab.start(&format!("apply site --out json -vv {options}"));
            push.wait_for_notice("changed: cmd.run quick");
            push
        };

        let push = start("");
        push.wait_for_notice("waiting on test.nop held: h1 (");
        host.write("/tmp/go", "");
        let run = push.finish().exits(0);
        assert!(run.state("h1", "held")["duration"].as_f64().unwrap() > 500.0, "{run}");
        assert_eq!(run.changed("h1"), ["/srv/early", "quick", "/srv/late"]);

        let push = start("");
        push.signal("TERM");
        assert_eq!(push.finish().exits(130).changed("h1"), ["/srv/early", "quick"]);

        let push = start("--idle-timeout 1");
        relay.inflict(Fault::Outage);
        assert_eq!(push.finish().exits(3).changed("h1"), ["/srv/early", "quick"]);
    });
}

/// `script` gives push a terminal of its own, so that Ctrl-C reaches its whole process group.
#[test]
#[ignore = "needs util-linux's script: use tests/run"]
fn a_terminal_shows_progress_and_its_ctrl_c_spares_local_commands() {
    let sandbox = Sandbox::new();
    let held = format!("{}; echo whole", sandbox.held());
    sandbox.write("site.sls", &format!("held: {{cmd.run: [name: '{held}']}}"));
    let mut push = Running::spawn(&mut sandbox.on_terminal("apply site"));
    wait_until("progress names the state", || push.stdout().contains(" s  local  cmd.run held"));
    assert!(push.stdout().contains("0/1 hosts"));
    push.type_keys("\x03");
    wait_until("push has noticed", || push.stdout().contains("Ctrl-C again"));
    sandbox.write("go", "");
    push.finish().exits(130).prints("stdout: whole");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_sudo_password_is_asked_for_once_and_only_on_a_terminal() {
    Lab::hosts(3).run(|lab| {
        for name in ["h1", "h2", "h3"] {
            lab.host(name).sh(
                "echo deploy:sesame | chpasswd; echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy",
            );
            lab.set_entry(name, json!({ "user": "deploy" }));
        }
        lab.push("run '*' 'id -un' --sudo").exits(3).prints("password");

        let mut push = Running::spawn(&mut lab.on_terminal("run '*' 'id -un' --sudo"));
        wait_until("push asks", || push.stdout().contains("assword"));
        wait_until("echo is off", || {
            lab.sh("stty -aF /proc/$(pgrep -x push)/fd/0").stdout.contains("-echo ")
        });
        push.type_keys("sesame\n");
        let run = push.finish().exits(0).prints("h1, h2, h3:").prints("  root");
        assert_eq!(run.stdout.matches("assword").count(), 1, "{run}");
        assert!(!run.stdout.contains("sesame"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_deadline_holds_when_the_link_has_stalled() {
    Lab::hosts(1).run(|lab| {
        lab.write("site.sls", &format!("echo first: cmd.run\n{WITH_CHILD}: cmd.run"));
        let relay = lab.relay("h1");
        let push = lab.start("apply site --timeout 4 --idle-timeout 600 --connect-timeout 600");
        lab.host("h1").wait_for("/tmp/begun");
        relay.inflict(Fault::Stall);
        push.finish().exits(2).prints("did not confirm that its commands have ended");
    });
}
