//! What a dropped link costs: nothing if the host can be reached again, and never a repeat.

use crate::support::{Fault, Lab, json, wait_until};

const HELD: &str = "echo ran >>/srv/log; until test -e /tmp/go; do sleep 0.02; done; echo late";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_run_collects_the_result_that_came_while_the_link_was_down_and_goes_on() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let (host, relay) = (lab.host("h1"), lab.relay("h1"));
            lab.write("site.sls", &format!("held: {{cmd.run: [name: '{HELD}; touch /tmp/over']}}\n/srv/later: file.directory"));
            let push = lab.start("apply site --out json");
            host.wait_for("/srv/log");
            relay.inflict(Fault::Outage);
            push.wait_for_notice("reconnecting");
            host.write("/tmp/go", "").wait_for("/tmp/over");
            relay.mend();

            let run = push.finish().exits(0);
            assert_eq!(run.state("h1", "held")["changes"]["stdout"], "late");
            assert_eq!(run.changed("h1"), ["held", "/srv/later"]);
            assert_eq!(host.read("/srv/log"), "ran\n");
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_guard_runs_once_across_a_lost_link_and_its_verdict_counts() {
    let site = format!(
        r#"
        before: {{cmd.run: [name: echo before >>/srv/log, unless: echo first >>/srv/log]}}
        held: {{cmd.run: [name: echo held >>/srv/log, unless: 'cut -d" " -f4 /proc/$PPID/stat >/tmp/shell; {HELD}; touch /tmp/over; exit {{{{ pillar.status }}}}']}}
        after: {{test.nop: [onlyif: echo last >>/srv/log]}}
        "#
    );
    for (plan, tty) in
        [(Lab::hosts(1), false), (Lab::hosts(1), true), (Lab::hosts(1).busybox(), false)]
    {
        plan.run(|lab| {
            let (host, relay) = (lab.host("h1"), lab.relay("h1"));
            lab.write("site.sls", &site);
            lab.set_entry("h1", json!({ "tty": tty }));
            for (options, status, ends_meanwhile, log) in [
                ("", 0, true, "first\nran\nlast\n"),
                ("", 1, true, "first\nran\nheld\nlast\n"),
                ("", 0, false, "first\nran\nlast\n"),
                ("", 1, false, "first\nran\nheld\nlast\n"),
                ("--test", 1, false, "first\nran\nlast\n"),
            ] {
                host.sh("rm -f /tmp/go /tmp/over; : >/srv/log");
                let push = lab
                    .start(&format!("apply site --pillar 'status: {status}' --out json {options}"));
                wait_until("the guard has begun", || host.read("/srv/log").contains("ran"));
                relay.inflict(Fault::Outage);
                push.wait_for_notice("reconnecting");
                if ends_meanwhile {
                    host.write("/tmp/go", "").wait_for("/tmp/over");
                }
                relay.mend();
                wait_until("the old shell is gone", || {
                    host.sh("grep -s '^State:.[^Z]' /proc/$(cat /tmp/shell)/status || :").is_empty()
                });
                host.write("/tmp/go", "");

                let run = push.finish().exits(0);
                assert_eq!(run.changed("h1").contains(&"held"), status == 1, "{run}");
                assert_eq!(host.read("/srv/log"), log);
                assert_eq!(host.sh("ls /var/lib/push | grep job || :"), "");
            }
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn records_are_removed_though_the_link_dropped_under_their_removal() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        // The removal of earlier records waits behind the request that a slow guard holds up.
        lab.write("site.sls", "
            {% for n in range(70) %}
            echo {{ n }}: cmd.run
            {% if n % 10 == 9 %}
            g{{ n }}: {test.nop: [unless: 'sleep 0.5; touch /tmp/at{{ n }}; until test -e /tmp/go{{ n }}; do sleep 0.02; done']}
            {% endif %}
            {% endfor %}
        ");
        let push = lab.start("apply site");
        for number in (9..70).step_by(10) {
            host.wait_for(&format!("/tmp/at{number}"));
            let logins = host.logins();
            relay.inflict(Fault::Cut);
            wait_until("push has logged in again", || host.logins() > logins);
            host.write(&format!("/tmp/go{number}"), "");
        }
        push.finish().exits(0);
        assert_eq!(host.sh("ls /var/lib/push | grep job || :"), "");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_restart_that_a_lost_link_cut_off_is_made_once_by_the_next_run() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        let service = "#!/bin/sh\ntest \"$1\" != restart || echo restarted >>/srv/restarts";
        host.write_program("/etc/init.d/app", service);
        let site = format!(
            "
            /srv/app.conf: {{file.managed: [contents: new]}}
            held: {{cmd.run: [name: '{HELD}', creates: /srv/log]}}
            app: {{service.running: [watch: [file: /srv/app.conf]]}}
            "
        );
        lab.write("site.sls", &site);

        let push = lab.start("apply site --idle-timeout 2 -vv --out json");
        push.wait_for_notice("changed: file.managed");
        relay.inflict(Fault::Outage);
        let run = push.finish().exits(3);
        assert_eq!(run.json()["h1"]["status"], "unknown");
        assert_eq!(run.changed("h1"), ["/srv/app.conf"]);
        assert!(!host.has("/srv/restarts"));

        relay.mend();
        host.write("/tmp/go", "");
        assert_eq!(lab.push("apply site --test --out json").exits(0).changed("h1"), ["app"]);
        assert_eq!(lab.push("apply site --out json").exits(0).changed("h1"), ["app"]);
        assert_eq!(lab.push("apply site --out json").exits(0).changed("h1"), [""; 0]);
        assert_eq!(host.read("/srv/restarts"), "restarted\n");
    });
}

/// Returns at once, as the real one does. Then the host goes away, and comes back as a new boot.
const SHUTDOWN: &str = r#"
    #!/bin/sh
    echo asked >>/srv/log
    setsid sh -c '
      sleep 1; kill $(pgrep sshd); sleep 1
      echo second-boot >/run/boot_id; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
      /usr/sbin/sshd' </dev/null >/dev/null 2>&1 &
"#;

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_run_goes_on_after_a_reboot_directly_and_through_a_jump_host() {
    Lab::hosts(3).run(|lab| {
        lab.set_entry("h2", json!({ "ssh_options": ["ProxyJump=h3"] }));
        let hosts = [lab.host("h1"), lab.host("h2")];
        for host in &hosts {
            host.write_program("/usr/local/sbin/shutdown", SHUTDOWN);
            host.sh("ln -sf /usr/local/sbin/shutdown /usr/sbin/shutdown");
        }
        lab.write(
            "site.sls",
            "
            echo before >>/srv/log: cmd.run
            now: system.reboot
            cat /proc/sys/kernel/random/boot_id >>/srv/log: cmd.run
            ",
        );
        lab.push("apply site -t h1,h2").exits(0).prints("2 hosts: 2 changed");
        for host in &hosts {
            assert_eq!(host.read("/srv/log"), "before\nasked\nsecond-boot\n");
        }
        assert!(lab.host("h3").logins() > 0);
    });
}
