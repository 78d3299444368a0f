//! What a dropped link costs: nothing if the host can be reached again, and never a repeat.

use crate::support::{Fault, Lab};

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
fn a_restart_owed_by_a_run_cut_short_is_paid_once() {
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

        let push = lab.start("apply site --idle-timeout 2 --out json");
        host.wait_for("/srv/log");
        relay.inflict(Fault::Outage);
        let run = push.finish().exits(3);
        assert_eq!(run.json()["h1"]["status"], "unknown");
        assert_eq!(run.changed("h1"), ["/srv/app.conf"]);
        assert!(!host.has("/srv/restarts"));

        relay.mend();
        host.write("/tmp/go", "");
        assert_eq!(
            lab.push("apply site --test --out json")
                .exits(0)
                .changed("h1"),
            ["app"]
        );
        assert_eq!(
            lab.push("apply site --out json").exits(0).changed("h1"),
            ["app"]
        );
        assert_eq!(
            lab.push("apply site --out json").exits(0).changed("h1"),
            [""; 0]
        );
        assert_eq!(host.read("/srv/restarts"), "restarted\n");
    });
}
