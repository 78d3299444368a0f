//! Controllers that are killed, and many that share a store.

use std::time::{Duration, Instant};

use super::{gate, id_of, in_background, listing, local_hosts, signal_controller, wait_at_gate};
use crate::on_both_stores;
use crate::support::{Postgres, Running, Sandbox, wait_until};

on_both_stores!(no_kill_damages_the_store_or_fakes_a_pass, processes_share_a_new_store);

fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Every host of every job leaves a file, so a pass can be checked against what happened.
fn no_kill_damages_the_store_or_fakes_a_pass(sandbox: &Sandbox) {
    local_hosts(sandbox, 4);
    let mut random = fastrand::Rng::with_seed(number("FAULT_SEED", 1));
    let folder = sandbox.path("").display().to_string();
    let run =
        |point| format!("run '*' 'cd {folder}; echo >>ran.{point}' --batch 2 --batch-wait 0.05");
    let started = Instant::now();
    sandbox.push(&run(0)).exits(0);
    let whole = started.elapsed();
    for point in 1..=number("FAULT_POINTS", 24) {
        // Every third one is killed early, while it creates the store.
        let is_first = point % 3 == 0 && sandbox.path(".state/controller/store").exists();
        if is_first {
            std::fs::remove_dir_all(sandbox.path(".state/controller/store")).unwrap();
        }
        let running = sandbox.start(&run(point));
        std::thread::sleep(whole.mul_f64(random.f64() * if is_first { 0.3 } else { 1.1 }));
        drop(running);

        let mut jobs = listing(sandbox);
        wait_until("no job is running", || {
            jobs = listing(sandbox);
            jobs.values().all(|job| job["status"] != "running")
        });
        let ending = format!("ran.{point}");
        let Some(job) = jobs.values().find(|job| job["what"].as_str().unwrap().ends_with(&ending))
        else {
            continue;
        };
        let shown = sandbox.push(&format!("jobs wait {} --out json", job["id"].as_str().unwrap()));
        let hosts = shown.json().as_object().unwrap();
        let passed = hosts.values().filter(|host| host["retcode"] == 0).count();
        let unknown = hosts.values().filter(|host| host["status"] == "unknown").count();
        let ran = std::fs::read(sandbox.path(&ending)).unwrap_or_default().len();
        assert!(passed <= ran && passed + unknown == 4, "point {point}, {ran} ran: {shown}");
        match job["status"].as_str().unwrap() {
            "succeeded" => {
                assert_eq!((shown.status, passed), (Some(0), 4), "point {point}: {shown}")
            }
            status => {
                assert_eq!((status, shown.status), ("dead", Some(3)), "point {point}: {shown}")
            }
        }
    }
    let id = id_of(&sandbox.push("run '*' true").exits(0));
    assert_eq!(listing(sandbox)[&id]["status"], "succeeded");
}

fn processes_share_a_new_store(sandbox: &Sandbox) {
    let runs: Vec<_> =
        (0..16).map(|n| sandbox.start(&format!("run local 'echo number {n}.'"))).collect();
    for (number, run) in runs.into_iter().map(Running::finish).enumerate() {
        assert!(!run.stderr.contains("recorded"), "{run}");
        sandbox
            .push(&format!("jobs show {}", id_of(&run)))
            .exits(0)
            .prints(&format!("number {number}."));
    }
    assert_eq!(listing(sandbox).len(), 16);
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn a_job_outlasts_a_restart_of_postgres() {
    let (sandbox, mut server) = (Sandbox::new(), Postgres::start());
    let sandbox = sandbox.store_in(&server);
    let id =
        in_background(sandbox, &format!("run local '{}; echo done; touch ended'", gate(sandbox)));
    wait_at_gate(sandbox, 1);
    server.stop();
    sandbox.write("go", "");
    wait_until("the command has ended", || sandbox.path("ended").exists());
    server.boot();
    sandbox.push(&format!("jobs wait {id}")).exits(0).prints("done");
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn a_controller_that_outsleeps_its_lease_loses_its_job() {
    let (sandbox, server) = (Sandbox::new(), Postgres::start());
    let mut command =
        sandbox.store_in(&server).command(&format!("run local '{}' --out json", gate(&sandbox)));
    let running = Running::spawn(command.env("PUSH_STORE_LEASE", "2"));
    running.wait_for_notice("job ");
    wait_at_gate(&sandbox, 1);
    let id = listing(&sandbox).keys().next().unwrap().clone();
    std::thread::sleep(Duration::from_millis(2500));
    wait_until("its lease is renewed", || listing(&sandbox)[&id]["status"] == "running");

    signal_controller(&sandbox, &id, "STOP");
    wait_until("its lease has run out", || listing(&sandbox)[&id]["status"] == "dead");
    sandbox.push(&format!("jobs kill {id}")).exits(3);
    sandbox.write("go", "");
    running.signal("CONT");
    running.finish().exits(3).warns("took the job over");
    let shown = sandbox.push(&format!("jobs show {id} --out json")).exits(130);
    assert_eq!(shown.json()["local"]["status"], "unknown");
}
