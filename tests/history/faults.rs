//! Applying, undoing and pruning under a cut link, a killed controller and a full disk.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use super::{id_of, listing_on};
use crate::support::{Fault, Lab};

const SITE: &str = "
    {% for number in range(6) %}
    /srv/old{{ number }}: {file.managed: [contents: '{{ 'new' * 9000 }}']}
    {% if pillar.all %}
    /srv/new{{ number }}: {file.managed: [contents: '{{ 'new' * 9000 }}']}
    {% endif %}
    {% endfor %}
";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn whatever_is_cut_short_can_be_undone() {
    Lab::hosts(1).run(|lab| {
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        host.sh("for number in 0 1 2 3 4 5; do echo old >/srv/old$number; done");
        lab.write("site.sls", SITE);
        let (before, mut rng) = (listing_on(&host), Rng::with_seed(1));
        let mut disturb = |arguments: &str| {
            let mut run = lab.start(&format!("{arguments} --idle-timeout 5"));
            run.wait_for_notice("job ");
            sleep(Duration::from_millis(rng.u64(..500)));
            match rng.bool() {
                _ if run.has_ended() => {}
                true => relay.inflict(Fault::Cut),
                false => run.signal("KILL"),
            }
            let id = id_of(&run.finish());
            relay.mend();
            // It takes the lock, and so waits for what the host is still doing.
            lab.push("call h1 state.single test.nop name=wait").exits(0);
            let sizes = host.sh("stat -c %s /srv/* | sort -nu | xargs");
            assert!(["4\n", "4 27001\n", "27001\n"].contains(&&*sizes), "{arguments}: {sizes}");
            id
        };
        for round in 0..6 {
            let mut jobs = vec![disturb("apply site.sls --pillar '{all: true}'")];
            jobs.push(disturb("apply site.sls --pillar '{all: false}' --prune"));
            jobs.push(disturb(&format!("jobs undo {}", jobs[1])));
            for job in jobs.iter().rev() {
                let run = lab.push(&format!("jobs undo {job}"));
                assert!(!run.stdout.contains("Conflict"), "round {round}: {run}");
            }
            assert_eq!(listing_on(&host), before, "round {round}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_full_disk_stops_no_change_and_no_undo_passes_for_whole() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("mkdir -p /var/lib/push; mount -t tmpfs -o size=200k,mode=700 tmpfs /var/lib/push");
        lab.write("site.sls", "/srv/file: {file.managed: [contents: new]}");
        for (fill, complaint) in
            [("true", "was not kept"), ("cat /dev/zero >/var/lib/push/fill || :", "log")]
        {
            host.sh(&format!("head -c 100000 /dev/zero >/srv/file; {fill}"));
            let job = id_of(&lab.push("apply site.sls").exits(0));
            lab.push(&format!("jobs undo {job}")).exits(2).warns(complaint);
            assert_eq!(host.read("/srv/file"), "new\n");
        }
    });
}
