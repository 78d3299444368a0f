//! The systemd unit of the manual, on a booted host.

use crate::support::{Lab, PUSH, repository, wait_until};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_unit_restarts_the_reactor_and_spares_its_commands() {
    Lab::hosts(1).systemd().run(|lab| {
        let host = lab.host("h1");
        let page = std::fs::read_to_string(repository("docs/reactor.md")).unwrap();
        let unit = page.split("```ini\n").nth(1).unwrap().split("```").next().unwrap();
        host.write("/etc/systemd/system/push-reactor.service", unit);
        std::fs::copy(PUSH, host.path("/usr/bin/push")).unwrap();
        host.write("/etc/salt/master", "file_roots: {base: [/etc/salt]}\nreactor: [{up: up.sls}]\n");
        host.write("/etc/salt/up.sls", "it:\n  runner.state.orchestrate: [{mods: orch}]\n");
        host.write("/etc/salt/orch.sls", "
            long:
              cmd.run:
                - name: echo begun >> log; until [ -e go ]; do sleep 0.2; done; echo ended >> log
                - cwd: /var/lib/push-reactor
        ");
        host.sh("useradd --system --create-home push && systemctl start push-reactor");
        let push = |arguments: &str| {
            host.sh(&format!(
                "runuser -u push -- env PUSH_STATE_DIR=/var/lib/push-reactor push {arguments} -c /etc/salt"
            ))
        };
        push("event send up");
        host.wait_for("/var/lib/push-reactor/log");

        host.sh("systemctl restart push-reactor && touch /var/lib/push-reactor/go");
        wait_until("it has ended", || push("reactor status").contains("0 queued, 0 running"));
        assert!(push("reactor status").contains("1 done"), "{}", push("reactor status"));
        assert_eq!(host.read("/var/lib/push-reactor/log"), "begun\nended\n");
    });
}
