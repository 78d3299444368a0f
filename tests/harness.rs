//! The harness itself, checked with OpenSSH's client: a fault that never strikes would prove nothing.

use crate::support::{Fault, Lab};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_test_and_ssh_see_the_same_host() {
    for plan in [Lab::hosts(2), Lab::hosts(2).busybox()] {
        plan.run(|lab| {
            lab.sh("ssh h2 'hostname >/srv/name; sleep 300 >/dev/null 2>&1 &'").exits(0);
            assert_eq!(lab.host("h2").read("/srv/name"), "h2\n");
            assert_eq!(lab.host("h2").sh("hostname"), "h2\n");
            assert!(lab.host("h2").is_running("sleep 300"));
            assert!(!lab.host("h1").is_running("sleep 300"));
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_relay_breaks_the_link_when_told_to() {
    Lab::hosts(1).sshd("MaxAuthTries 4").run(|lab| {
        assert!(lab.host("h1").sh("sshd -T").contains("maxauthtries 4"));
        let relay = lab.relay("h1");
        let ssh = |options| lab.sh(&format!("ssh -p {} {options} h1 true", relay.port()));

        relay.inflict_after(100, Fault::Cut);
        ssh("").exits(255);
        ssh("").exits(0);
        assert!(relay.bytes() > 1000);

        relay.inflict(Fault::Stall);
        ssh("-o ConnectTimeout=1").exits(255).warns("timed out");
        relay.inflict(Fault::Outage);
        ssh("").exits(255);
        relay.mend();
        ssh("").exits(0);
        assert_eq!(lab.host("h1").logins(), 2);
    });
}
