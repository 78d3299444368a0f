use super::assert_has;
use crate::support::{Fault, Lab, json};

const UNTIL_TOLD: &str = "echo >>/srv/runs; echo before; until [ -e /srv/go ]; do sleep 0.05; done; echo after; : >/srv/ended; exit 5";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn failures_of_the_command_and_of_the_link_are_told_apart() {
    Lab::hosts(1).run(|lab| {
        for (command, status) in [("exit 255", 255), ("kill -9 $$", 137)] {
            assert_eq!(lab.run_on("h1", command).exits(2).json()["h1"]["retcode"], status);
        }
        let orphaned = lab.run_on("h1 --idle-timeout 4", "kill -9 $PPID").exits(3);
        assert_eq!(orphaned.json()["h1"]["status"], "unknown");
        lab.set_entry("h1", json!({ "user": "nobody" }));
        assert_has(&lab.refusal("h1"), "refused the login as nobody");
        lab.set_entry("h1", json!({ "port": 23 }));
        assert_has(&lab.refusal("h1"), "Connection refused");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_command_that_ends_during_an_outage_is_collected_and_runs_once() {
    let through_sudo = json!({ "user": "deploy", "sudo": true, "tty": true });
    for (plan, entry) in [
        (Lab::hosts(1), json!({})),
        (Lab::hosts(1), through_sudo),
        (Lab::hosts(1).busybox(), json!({})),
    ] {
        plan.run(|lab| {
            let (host, relay) = (lab.host("h1"), lab.relay("h1"));
            lab.set_entry("h1", entry);
            let push = lab.start_on("h1", UNTIL_TOLD);
            host.wait_for("/srv/runs");
            relay.inflict(Fault::Outage);
            push.wait_for_notice("reconnecting");
            host.write("/srv/go", "").wait_for("/srv/ended");
            relay.mend();
            let run = push.finish().exits(2);
            assert_eq!(run.json()["h1"]["retcode"], 5);
            assert_has(run.json()["h1"]["stdout"].as_str().unwrap(), "before\nafter");
            assert_eq!(host.read("/srv/runs"), "\n");
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_bastion_that_drops_is_logged_in_to_again() {
    Lab::hosts(2).run(|lab| {
        let relay = lab.relay("h1");
        lab.set_entry(
            "h2",
            json!({ "ssh_options": [format!("ProxyJump=127.1.0.2:{}", relay.port())] }),
        );
        let push = lab.start_on("h2", UNTIL_TOLD);
        lab.host("h2").wait_for("/srv/runs");
        relay.inflict(Fault::Cut);
        lab.host("h2").write("/srv/go", "");
        assert_eq!(push.finish().json()["h2"]["retcode"], 5);
        assert_eq!(lab.host("h2").read("/srv/runs"), "\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_slow_host_is_waited_for_and_a_silent_one_is_not() {
    Lab::hosts(4).run(|lab| {
        let (stalled, gone) = (lab.relay("h2"), lab.relay("h3"));
        let push = lab.start_on("'*' --idle-timeout 3", "echo >/srv/runs; sleep 7");
        ["h2", "h3", "h4"].iter().for_each(|name| lab.host(name).wait_for("/srv/runs"));
        stalled.inflict(Fault::Stall);
        gone.inflict(Fault::Outage);
        // Its sshd still answers, but nothing behind it does.
        lab.host("h4").sh("kill -STOP $(pgrep -fx /bin/sh) $(pgrep -fx 'sleep 7')");
        let run = push.finish().exits(3);
        assert_eq!(run.json()["h1"]["retcode"], 0, "{run}");
        for name in ["h2", "h3", "h4"] {
            assert_eq!(run.json()[name]["status"], "unknown", "{run}");
            assert_has(run.json()[name]["error"].as_str().unwrap(), "--idle-timeout");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_upload_that_is_cut_leaves_the_old_file_or_is_sent_again() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        host.write("/srv/file", "old");
        lab.write("new", &"new\n".repeat(1 << 20));
        relay.inflict_after(2 << 20, Fault::Outage);
        lab.push("cp h1 new /srv/file --idle-timeout 2").exits(3);
        assert_eq!(host.read("/srv/file"), "old");
        crate::support::wait_until("the staged file is gone", || host.sh("ls -A /srv") == "file\n");

        relay.mend();
        relay.inflict_after(2 << 20, Fault::Cut);
        lab.push("cp h1 new /srv/file").exits(0).warns("reconnecting");
        assert!(host.read("/srv/file") == lab.read("new"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn data_survives_key_exchanges_both_ways() {
    Lab::hosts(1).sshd("RekeyLimit 1M").run(|lab| {
        lab.assert_copies_intact("h1", 64 << 20);
        let numbers: String = (1..=2_000_000).map(|number| format!("{number}\n")).collect();
        assert!(lab.said("h1", "seq 2000000") == numbers.trim_end());
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn calls_in_templates_and_a_hundred_states_take_one_login() {
    Lab::hosts(1).run(|lab| {
        lab.write(
            "site.sls",
            "
            {% for n in range(100) %}
            /srv/f{{ n }}:
              file.managed:
                - contents: a{{ salt['cmd.run']('echo ' ~ n) if n < 30 else n }}
            {% endfor %}
            ",
        );
        assert_eq!(lab.push("apply site.sls --out json").exits(0).changed("h1").len(), 100);
        assert_eq!(lab.host("h1").logins(), 1);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn few_descriptors_and_black_holes_cost_no_live_host_its_turn() {
    Lab::hosts(2).names(150).down(10).run(|lab| {
        // The dead come first, and outnumber the places for logins.
        let roster = lab.read("roster");
        let (live, dead) = roster.split_at(roster.find("down1:").unwrap());
        lab.write("roster", &format!("{dead}{live}"));
        let run = lab.sh("ulimit -n 100; $PUSH run '*' --max-logins 4 --out json true").exits(3);
        for (id, result) in run.json().as_object().unwrap() {
            let expected =
                if id.starts_with("down") { "--connect-timeout" } else { "\"retcode\":0" };
            assert_has(&result.to_string(), expected);
        }
        assert_eq!(run.stderr.matches("files may be open (ulimit -n)").count(), 1, "{run}");
    });
}
