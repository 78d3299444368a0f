//! `service.*` under a booted systemd and under OpenRC. The recorded cases cover SysV.

use crate::support::{Host, Lab, Run, json, wait_until};

fn apply(lab: &Lab, states: &str) -> Run {
    lab.write("site.sls", states);
    lab.push("apply site.sls --out json")
}

fn write_unit(host: &Host, name: &str, seconds: u32) {
    let unit = format!(
        "[Service]\nExecStart=/bin/sleep {seconds}\nExecReload=/bin/touch /srv/reloaded\n[Install]\nWantedBy=multi-user.target\n"
    );
    host.write(&format!("/etc/systemd/system/{name}.service"), &unit);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn systemd_units_of_every_kind_converge() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        write_unit(&host, "plain", 601);
        write_unit(&host, "each@", 602);
        host.write_program("/etc/init.d/legacy", "
            #!/bin/sh
            ### BEGIN INIT INFO
            # Provides: legacy
            # Default-Start: 2 3 4 5
            # Default-Stop: 0 1 6
            ### END INIT INFO
            [ \"$1\" != start ] || sleep 603 &
        ");
        let states = |function: &str, enable: bool| {
            format!("all:\n  service.{function}:\n    - names: [plain, each@one, legacy]\n    - enable: {enable}\n")
        };
        let asked = "systemctl is-active plain each@one legacy || :; for u in plain each@one legacy; do systemctl is-enabled $u || :; done";

        assert_eq!(apply(lab, &states("running", true)).exits(0).changed("h1").len(), 3);
        assert_eq!(host.sh(asked), "active\n".repeat(3) + &"enabled\n".repeat(3));
        assert_eq!(apply(lab, &states("running", true)).exits(0).changed("h1").len(), 0);

        // systemd goes on believing that the unit is enabled.
        host.sh("rm /etc/systemd/system/multi-user.target.wants/plain.service");
        assert_eq!(apply(lab, &states("running", true)).exits(0).changed("h1").len(), 1);

        assert_eq!(apply(lab, &states("dead", false)).exits(0).changed("h1").len(), 3);
        assert_eq!(host.sh(asked), "inactive\n".repeat(3) + &"disabled\n".repeat(3));
        assert_eq!(apply(lab, &states("dead", false)).exits(0).changed("h1").len(), 0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_changed_unit_is_read_before_the_restart_but_not_in_a_dry_run() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        write_unit(&host, "plain", 601);
        host.sh("systemctl start plain");
        write_unit(&host, "plain", 602);
        lab.write(
            "site.sls",
            "
            change: test.succeed_with_changes
            restart:
              service.running: [name: plain, watch: [change]]
            reload:
              service.running: [name: plain, reload: True, watch: [change]]
        ",
        );
        lab.push("apply site.sls --test").exits(0);
        assert_eq!(host.sh("systemctl show -P NeedDaemonReload plain"), "yes\n");

        lab.push("apply site.sls").exits(0);
        assert!(host.is_running("/bin/sleep 602") && !host.is_running("/bin/sleep 601"));
        assert!(host.has("/srv/reloaded"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_mask_holds_until_it_is_taken_off() {
    Lab::hosts(1).systemd().run(|lab| {
        let run = apply(
            lab,
            "
            mask: {service.masked: [name: cron]}
            again: {service.masked: [name: cron]}
            refused: {service.running: [name: cron]}
            forced: {service.running: [name: cron, unmask: True]}
            unmasked: {service.unmasked: [name: cron]}
        ",
        )
        .exits(2);
        assert_eq!(run.changed("h1"), ["mask", "forced"]);
        assert!(run.state("h1", "refused")["comment"].to_string().contains("is masked"));
        let masked = lab.push("call h1 service.masked cron --out json").exits(0);
        assert_eq!(masked.json()["h1"]["return"], false);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_odd_or_failing_unit_fails_alone() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        host.write("/etc/systemd/system/broken.service", "[Service]\nType=oneshot\nExecStart=/bin/false\n");
        host.write("/etc/systemd/system/brief.service", "[Service]\nType=oneshot\nExecStart=/bin/true\n");
        let run = apply(lab, r#"
            bad:
              service.running:
                - names: [broken, brief, 'ss*', '--all', "a\nb", '$(touch /srv/x)', '@', 'getty@', /srv]
            alias: {service.running: [name: sshd, enable: True]}
            static: {service.running: [name: systemd-journald, enable: False]}
        "#).exits(2);
        for state in run.states("h1") {
            assert_eq!(state["result"], state["__id__"] != "bad", "{state}");
            assert_eq!(state["changes"], json!({}), "{state}");
        }
        assert!(!host.has("/srv/x"));
        let status = lab.push("call h1 service.status 'ssh*' --out json").exits(0);
        assert_eq!(status.json()["h1"]["return"]["ssh"], true);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn openrc_starts_enables_and_revives_a_service() {
    Lab::hosts(1).stocked().run(|lab| {
        let host = lab.host("h1");
        host.sh("
            for deb in /opt/packages/openrc_* /opt/packages/librc1_* /opt/packages/libeinfo1_*; do
                dpkg-deb --fsys-tarfile $deb | tar -x --keep-directory-symlink -C /
            done
            rm /etc/init.d/*
            mkdir -p /run/openrc /etc/runlevels/default
            echo default >/run/openrc/softlevel
            openrc default
        ");
        host.write_program(
            "/etc/init.d/beacon",
            "
            #!/sbin/openrc-run
            command=/bin/sleep command_args=604 command_background=yes pidfile=/run/beacon.pid
            # Debian's start-stop-daemon keeps no record by which OpenRC could tell a crash.
            status() { [ -s $pidfile ] || ! service_started || return 32; default_status; }
        ",
        );
        let running = "beacon: {service.running: [enable: True]}";
        assert_eq!(apply(lab, running).exits(0).changed("h1"), ["beacon"]);
        assert!(host.is_running("/bin/sleep 604") && host.has("/etc/runlevels/default/beacon"));
        assert_eq!(apply(lab, running).exits(0).changed("h1").len(), 0);

        host.sh("kill $(cat /run/beacon.pid); rm /run/beacon.pid");
        assert_eq!(apply(lab, running).exits(0).changed("h1"), ["beacon"]);
        assert!(host.is_running("/bin/sleep 604"));

        apply(lab, "beacon: {service.dead: [enable: False]}").exits(0);
        assert!(!host.is_running("/bin/sleep 604") && !host.has("/etc/runlevels/default/beacon"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_script_without_status_is_known_by_its_process_and_may_keep_stdout() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.write_program(
                "/etc/init.d/chatty",
                "#!/bin/sh\n[ $1 = start ] || exit 2\nsleep 605 &\n",
            );
            let states = "chatty: {service.running: [sig: 'sleep 60[5]', init_delay: 0.2]}";
            assert_eq!(apply(lab, states).exits(0).changed("h1"), ["chatty"]);
            assert!(host.is_running("sleep 605"));
            assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);
        });
    }
}

/// Writes `NAME.service`, whose `[Service]` section goes on with `rest`.
fn write_service(host: &Host, name: &str, rest: &str) {
    host.write(&format!("/etc/systemd/system/{name}.service"), &format!("[Service]\n{rest}\n"));
}

fn wait_for_substate(host: &Host, unit: &str, substate: &str) {
    let shown = || host.sh(&format!("systemctl show -P SubState {unit}"));
    wait_until(&format!("{unit} is in {substate}"), || shown().trim() == substate);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_unit_in_transition_is_neither_dead_nor_running() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        let flaky = "ExecStartPre=/bin/test -e /srv/mended\nExecStart=/bin/sleep 600\nRestart=always\nRestartSec=900";
        write_service(&host, "flaky", flaky);
        write_service(&host, "revived", flaky);
        write_service(&host, "slow", "ExecStartPre=/bin/sleep 900\nExecStart=/bin/sleep 600");
        write_service(&host, "queued", "ExecStart=/bin/sleep 600\n[Unit]\nAfter=slow.service");
        host.sh("systemctl start --no-block flaky revived slow queued");
        wait_for_substate(&host, "flaky", "auto-restart");
        wait_for_substate(&host, "revived", "auto-restart");
        host.write("/srv/mended", "");

        let states = "all: {service.dead: [names: [queued, flaky, slow]]}\nrevived: service.running";
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 4);
        let shown = host.sh("systemctl show -P ActiveState queued flaky slow revived");
        let is_stopped = |state| matches!(state, "inactive" | "failed");
        assert_eq!(shown.split_whitespace().map(is_stopped).collect::<Vec<_>>(), [true, true, true, false]);
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_watched_change_reaches_a_unit_that_is_starting_or_is_also_enabled() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        let load = "/bin/cp /srv/conf /srv/%N";
        let held = "ExecStartPre=/bin/sh -c 'until grep -q new /srv/conf; do sleep 0.1; done; sleep 2'";
        let unit = |pause: &str| {
            format!("ExecStartPre={load}\n{pause}\nExecStart=/bin/sleep 600\nExecReload={load}\n[Install]\nWantedBy=multi-user.target")
        };
        host.write("/srv/conf", "old\n");
        write_service(&host, "reloaded", &unit(held));
        write_service(&host, "restarted", &unit(&held.replace("grep -q new /srv/conf", "grep -q new /srv/%N")));
        write_service(&host, "enabled", &unit(""));
        host.sh("systemctl start enabled; systemctl start --no-block reloaded restarted");
        wait_until("both have read the file", || host.try_sh("test -s /srv/reloaded -a -s /srv/restarted").status == Some(0));

        let states = "
            /srv/conf: {file.managed: [contents: new]}
            reloaded: {service.running: [reload: True, watch: [/srv/conf]]}
            restarted: {service.running: [watch: [/srv/conf]]}
            enabled: {service.running: [enable: True, watch: [/srv/conf]]}
        ";
        apply(lab, states).exits(0);
        assert_eq!(host.sh("cd /srv; cat reloaded restarted enabled"), "new\n".repeat(3));
        assert_eq!(host.sh("systemctl is-enabled enabled"), "enabled\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_restart_after_which_the_unit_is_down_fails() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        write_service(&host, "app", "ExecStart=/bin/sh -c 'test ! -e /srv/conf && exec sleep 600'");
        host.sh("systemctl start app");
        let states = "
            /srv/conf: {file.managed: [contents: bad]}
            app: {service.running: [watch: [/srv/conf], init_delay: 1]}
        ";
        let run = apply(lab, states).exits(2);
        assert!(run.state("h1", "app")["comment"].to_string().contains("is not running"), "{run}");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_unit_that_is_partly_enabled_is_neither_enabled_nor_disabled() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        write_unit(&host, "plain", 601);
        write_unit(&host, "each@", 602);
        write_unit(&host, "first", 603);
        write_unit(&host, "second", 604);
        write_service(
            &host,
            "group",
            "ExecStart=/bin/true\n[Install]\nAlso=first.service second.service",
        );
        let switch = |function: &str| {
            let states = format!("all: {{service.{function}: [names: [plain, each@one, group]]}}");
            let changed = apply(lab, &states).exits(0).changed("h1").len();
            assert_eq!(apply(lab, &states).exits(0).changed("h1").len(), 0);
            let shown = host.sh("systemctl is-enabled plain each@one first second || :");
            assert_eq!(shown, format!("{function}\n").repeat(4));
            changed
        };
        let is_enabled = |unit: &str| {
            let run = lab.push(&format!("call h1 service.enabled {unit} --out json"));
            run.json()["h1"]["return"] == true
        };
        for function in ["disabled", "enabled"] {
            host.sh("systemctl enable --runtime plain each@one; systemctl enable first");
            assert!(!is_enabled("plain") && !is_enabled("each@one") && !is_enabled("group"));
            assert_eq!(switch(function), 3);
        }
        assert!(is_enabled("plain") && is_enabled("group"));
        // The links in /run are still there, behind those in /etc.
        assert_eq!(switch("disabled"), 3);

        host.sh("systemctl enable each@two");
        assert_eq!(apply(lab, "each@: service.disabled").exits(0).changed("h1").len(), 1);
        assert_eq!(host.sh("systemctl is-enabled each@two || :"), "disabled\n");

        host.sh("systemd-run --unit passing sleep 600");
        apply(lab, "passing: service.enabled").exits(2);
        apply(lab, "passing: service.disabled").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_unit_that_fails_shows_its_journal() {
    Lab::hosts(1).systemd().run(|lab| {
        let unit = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo port is taken; sleep 0.2; false'\n";
        lab.host("h1").write("/etc/systemd/system/broken.service", unit);
        apply(lab, "broken: service.running").exits(2).prints("port is taken");
    });
}
