//! One run at a time changes a host.

use crate::support::{Lab, Running, json};

/// Starts a run that keeps h1 until `/tmp/go` exists.
fn occupy(lab: &Lab) -> Running {
    let held = "touch /tmp/begun; until test -e /tmp/go; do sleep 0.02; done";
    lab.write("held.sls", &format!("{held}: cmd.run"))
        .write("quick.sls", "/srv/quick: file.directory");
    let push = lab.start("apply held -t h1");
    lab.host("h1").wait_for("/tmp/begun");
    push
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn overlapping_runs_take_turns() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            lab.write(
                "site.sls",
                "echo in >>/srv/log; sleep 0.2: cmd.run\necho out >>/srv/log: cmd.run",
            );
            for push in [(); 5].map(|()| lab.start("apply site")) {
                push.finish().exits(0).prints("h1: 2 changed");
            }
            assert_eq!(lab.host("h1").read("/srv/log"), "in\nout\n".repeat(5));
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_second_run_names_the_holder_and_waits_as_long_as_it_may() {
    Lab::hosts(2).run(|lab| {
        let first = occupy(lab);
        let holder = format!("(pid {})", first.id());
        let run = lab.push("apply quick --lock-wait 0 --skip-unreachable --out json").exits(3);
        assert_eq!(run.json()["h1"]["status"], "busy");
        assert!(run.json()["h1"]["error"].as_str().unwrap().contains(&holder), "{run}");
        assert_eq!(run.changed("h2"), ["/srv/quick"]);

        let [patient, interrupted] =
            [(); 2].map(|()| lab.start("call h1 state.apply quick queue=True"));
        interrupted.wait_for_notice(&holder);
        interrupted.signal("INT");
        interrupted.finish().exits(130).prints("not started: h1");
        patient.wait_for_notice(&holder);
        assert!(!lab.host("h1").has("/srv/quick"));
        lab.host("h1").write("/tmp/go", "");
        first.finish().exits(0);
        patient.finish().exits(0).prints("h1: 1 changed");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn only_what_changes_the_host_waits() {
    Lab::hosts(1).run(|lab| {
        let _first = occupy(lab);
        for command in [
            "run h1 true",
            "call h1 cmd.run :",
            "call h1 test.ping",
            "call h1 file.read /etc/passwd",
            "call h1 grains.items",
            "show quick",
            "apply quick --test",
        ] {
            lab.push(&format!("{command} --lock-wait 0")).exits(0);
        }
        for command in [
            "call h1 file.touch /srv/made",
            "call h1 grains.setval role web",
            "call h1 hosts.set_host 10.0.0.1 db",
            "cp h1 quick.sls /srv/made",
        ] {
            lab.push(&format!("{command} --lock-wait 0")).exits(3).warns("busy: h1");
        }
        lab.write("step.sls", "file.touch: {salt.function: [tgt: h1, arg: [/srv/made]]}");
        lab.push("orchestrate step --lock-wait 0").exits(2).prints("locked by");
        assert!(!lab.host("h1").has("/srv/made"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn concurrent_functions_lose_no_change() {
    Lab::hosts(1).run(|lab| {
        let calls = (1..=8).map(|n| lab.start(&format!("call h1 grains.append roles r{n}")));
        for call in Vec::from_iter(calls) {
            call.finish().exits(0);
        }
        let run = lab.push("call h1 grains.get roles --out json").exits(0);
        let mut roles = run.json()["h1"]["return"].as_array().unwrap().clone();
        roles.sort_by_key(ToString::to_string);
        assert_eq!(roles, Vec::from_iter((1..=8).map(|n| json!(format!("r{n}")))));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn runs_of_different_users_exclude_each_other_until_the_last_command_exits() {
    for [first_user, second_user] in [["root", "deploy"], ["deploy", "root"]] {
        Lab::hosts(1).run(|lab| {
            lab.set_entry("h1", json!({ "user": first_user }));
            let first = occupy(lab);
            lab.set_entry("h1", json!({ "user": second_user }));
            let second =
                |wait| lab.push(&format!("call h1 file.touch /tmp/made --lock-wait {wait}"));
            second(0).exits(3).prints(&format!("(pid {})", first.id()));
            first.signal("KILL");
            first.finish();
            second(1).exits(3).prints("its command still runs");
            lab.host("h1").write("/tmp/go", "");
            second(20).exits(0);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_public_lock_file_never_gets_a_process_killed() {
    Lab::hosts(1).run(|lab| {
        // It has expired, and names an idle process as its shell.
        let pid = lab.host("h1").sh(r#"
            sleep 1000 >/dev/null 2>&1 &
            stamp=$!:$(cut -d' ' -f22 /proc/$!/stat):$(cat /proc/sys/kernel/random/boot_id)
            printf '%s 0 somebody\n/elsewhere\n' "$stamp" >/dev/shm/push-lock.0
            chown deploy /dev/shm/push-lock.0; echo $!
        "#);
        lab.push("call h1 file.touch /srv/made --lock-wait 0").exits(0);
        lab.host("h1").sh(&format!("grep -q '^State:.S' /proc/{}/status", pid.trim()));
        assert!(!lab.host("h1").has("/dev/shm/push-lock.0"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_killed_runs_lock_lasts_as_long_as_its_command() {
    Lab::hosts(1).run(|lab| {
        let first = occupy(lab);
        first.signal("KILL");
        first.finish();
        lab.push("apply quick --lock-wait 1").exits(3).prints("busy: h1");
        lab.host("h1").write("/tmp/go", "");
        lab.push("apply quick --lock-wait 10").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_run_that_waited_sees_the_grains_as_the_other_left_them() {
    Lab::hosts(1).run(|lab| {
        let _first = occupy(lab);
        lab.write("site.sls", "{{ grains.get('role', 'unset') }}: test.nop");
        let second = lab.start("apply site --out json");
        second.wait_for_notice("is busy");
        lab.host("h1").write("/etc/salt/grains", "role: web").write("/tmp/go", "");
        assert_eq!(second.finish().exits(0).states("h1")[0]["name"], "web");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_run_keeps_the_lock_while_a_guard_outlasts_its_lease() {
    Lab::hosts(1).run(|lab| {
        let guard = "echo in >>/srv/log; sleep 5; echo out >>/srv/log";
        lab.write("slow.sls", &format!("slow: {{test.nop: [unless: '{guard}']}}"));
        lab.write("quick.sls", "echo next >>/srv/log: cmd.run");
        let slow = lab.start("apply slow --idle-timeout 2");
        lab.host("h1").wait_for("/srv/log");
        lab.push("apply quick").exits(0);
        slow.finish().exits(0);
        assert_eq!(lab.host("h1").read("/srv/log"), "in\nout\nnext\n");
    });
}
