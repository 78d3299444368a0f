//! Steps over links that drop, stall or stay down.

use std::thread::sleep;
use std::time::Duration;

use super::keys;
use crate::support::{Fault, Lab};

fn write_two_steps(lab: &Lab) {
    let held =
        "echo begin >>/srv/log; until test -e /tmp/go; do sleep 0.05; done; echo end >>/srv/log";
    lab.write("one.sls", &format!("{held}: cmd.run"));
    lab.write("two.sls", "echo second >>/srv/log: cmd.run").write(
        "orch.sls",
        "
        second: {salt.state: [tgt: h1, sls: two, ssh: True, require: [salt: first]]}
        first: {salt.state: [tgt: h1, sls: one, ssh: True]}
        ",
    );
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_step_waits_for_the_one_before_it_over_a_cut_and_a_long_stall() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        write_two_steps(lab);
        let push = lab.start("orchestrate orch");
        host.wait_for("/srv/log");
        relay.inflict(Fault::Outage);
        push.wait_for_notice("reconnecting");
        relay.mend();
        crate::support::wait_until("push is back", || host.logins() == 2);

        relay.inflict(Fault::Stall);
        sleep(Duration::from_secs(30));
        relay.mend();
        assert_eq!(host.read("/srv/log"), "begin\n");
        host.write("/tmp/go", "");
        push.finish().exits(0);
        assert_eq!(host.read("/srv/log"), "begin\nend\nsecond\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_that_stays_away_fails_its_step_and_the_next_never_starts() {
    for fault in [Fault::Outage, Fault::Stall] {
        Lab::hosts(1).run(|lab| {
            let (host, relay) = (lab.host("h1"), lab.relay("h1"));
            write_two_steps(lab);
            let push = lab.start("orchestrate orch --idle-timeout 2 --out json");
            host.wait_for("/srv/log");
            relay.inflict(fault);
            let run = push.finish().exits(2);
            assert_eq!(
                run.state("controller", "first")["changes"]["ret"]["h1"]["status"],
                "unknown"
            );
            assert_eq!(run.state("controller", "second")["result"], false);
            assert_eq!(host.read("/srv/log"), "begin\n");
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn steps_share_one_login_and_forgive_a_dead_host_only_when_told_to() {
    Lab::hosts(1).down(1).run(|lab| {
        lab.write("one.sls", "'true': cmd.run").write(
            "orch.sls",
            "
            strict: {salt.state: [tgt: '*', sls: one]}
            function: {salt.function: [name: test.ping, tgt: '*']}
            lenient: {salt.state: [tgt: '*', sls: one, expect_minions: False]}
            nobody: {salt.state: [tgt: down1, sls: one, expect_minions: False, allow_fail: 1]}
            ",
        );
        let run = lab.push("orchestrate orch --connect-timeout 2 --out json").exits(2);
        let results: Vec<_> = run.states("controller").iter().map(|step| &step["result"]).collect();
        assert_eq!(results, [false, false, true, false]);
        assert_eq!(keys(&run.state("controller", "strict")["changes"]["ret"]), ["h1", "down1"]);
        assert_eq!(lab.host("h1").logins(), 1);
    });
}
