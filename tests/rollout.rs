//! Waves and the failure budget.

use crate::support::{Lab, Run, json};

fn with_status<'a>(run: &'a Run, status: &str) -> Vec<&'a str> {
    let hosts = run.json().as_object().unwrap().iter();
    hosts.filter(|(_, result)| result["status"] == status).map(|(host, _)| host.as_str()).collect()
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_wave_starts_only_when_the_one_before_has_ended() {
    Lab::hosts(1).names(7).run(|lab| {
        let logged = "echo start {{ grains.id }} >>/srv/log; sleep 0.2; echo end >>/srv/log";
        lab.write("site.sls", &format!("{logged}: cmd.run"));
        for n in 1..=7 {
            lab.set_entry(&format!("h{n}"), json!({ "state_dir": format!("/var/lib/push{n}") }));
        }
        lab.push("apply site --batch 1,45% --batch-wait 0.1")
            .exits(0)
            .warns("wave 3 of 3: h5, h6, h7");
        let log = lab.host("h1").read("/srv/log");
        let ended_before =
            |host| log.split(&format!("start {host}")).next().unwrap().matches("end").count();
        for (host, ended) in [("h2", 1), ("h3", 1), ("h4", 1), ("h5", 4), ("h6", 4), ("h7", 4)] {
            assert!(ended_before(host) >= ended, "{log}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_spent_budget_leaves_the_later_waves_untouched() {
    Lab::hosts(10).run(|lab| {
        let later = ["h5", "h6", "h7", "h8", "h9", "h10"];
        lab.write("site.sls", "test {{ grains.id }} != h3: cmd.run");
        let run = lab.push("apply site --batch 2 --max-fail 0 --out json").exits(2);
        assert_eq!(with_status(&run, "not_started"), later);
        assert_eq!(run.changed("h4").len(), 1);

        lab.set_entry("h3", json!({ "port": 1 }));
        lab.push("apply site --batch 2 --max-fail 0")
            .exits(3)
            .prints("unreachable: h3\n  not started: h[5-10]\n");
        assert!(later.iter().all(|host| lab.host(host).logins() == 0));

        let run =
            lab.push("apply site --batch 2 --max-fail 0 --skip-unreachable --out json").exits(0);
        assert_eq!(with_status(&run, "not_started"), [""; 0]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_budget_is_for_the_whole_fleet() {
    Lab::hosts(1).names(10).run(|lab| {
        for limits in
            ["--batch 1 --max-fail 2", "--batch 1 --max-fail 25%", "--max-hosts 1 --max-fail 2"]
        {
            let run = lab.push(&format!("run '*' false {limits} --out json")).exits(2);
            assert_eq!(with_status(&run, "not_started").len(), 7, "{limits}");
        }
        let run = lab.push("run '*' false --batch 1 --out json").exits(2);
        assert_eq!(with_status(&run, "not_started").len(), 0);
    });
}
