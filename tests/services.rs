//! `service.*` under a booted systemd and under OpenRC. The recorded cases cover SysV.

use crate::support::{Host, Lab, Run, json};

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
