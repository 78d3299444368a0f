//! The library's side: a job can be waited for, streamed or found by its id.

use std::time::Duration;

use push_executor::{
    Error, Event, Exit, Fleet, Job, JobStatus, Jobs, Report, Settings, Status, Task, Verdict,
};
use push_store::Location;
use tokio::runtime::Runtime;

use super::{gate, listing, local_hosts, wait_at_gate};
use crate::on_both_stores;
use crate::support::{Sandbox, json, wait_until};

#[path = "../../executor/examples/rolling_deploy.rs"]
#[expect(dead_code, reason = "its main")]
mod example;

on_both_stores!(
    a_kill_spares_the_other_jobs_of_its_process,
    one_of_many_resumes_a_job_and_keeps_its_reports
);

fn settings(sandbox: &Sandbox) -> Settings {
    let mut settings = Settings::default();
    settings.roster = Some(sandbox.path("roster"));
    settings.roots = vec![sandbox.path("")];
    settings.state_dir = Some(sandbox.path(".state/controller"));
    settings.store = Some(match sandbox.store() {
        Location::Postgres(url) => url.expose().to_owned(),
        Location::Folder(_) => String::new(),
    });
    settings
}

fn verdicts(report: &Report) -> Vec<(Verdict, usize)> {
    report.summary.groups().map(|(verdict, hosts)| (verdict, hosts.len())).collect()
}

#[test]
fn a_timeout_means_the_same_to_one_who_waits_streams_or_takes_the_id() {
    let sandbox = Sandbox::new();
    local_hosts(&sandbox, 2);
    let mut job = Job::new(Task::Run(gate(&sandbox)));
    job.timeout = Some(Duration::from_millis(200));
    Runtime::new().unwrap().block_on(async {
        let fleet = Fleet::open(&settings(&sandbox)).unwrap();
        let waited = fleet.start(job.clone()).unwrap().finish().await;

        let (mut run, mut finished) = (fleet.start(job.clone()).unwrap(), 0);
        while let Some(event) = run.next().await {
            finished += usize::from(matches!(event, Event::Finished(_)));
        }
        let streamed = run.finish().await;

        let id = fleet.submit(job).await.unwrap().id().clone();
        let found = Jobs::open(&settings(&sandbox)).await.unwrap().wait(&id).await.unwrap();

        assert_eq!([waited.hosts.len(), finished, found.hosts.len()], [2; 3]);
        for report in [waited, streamed, found] {
            assert_eq!(verdicts(&report), [(Verdict::Unfinished(Status::TimedOut), 2)]);
            assert_eq!(report.summary.exit(), Exit::Failed);
        }
    });
}

#[test]
fn a_resumable_job_does_not_start_without_its_record() {
    let sandbox = Sandbox::new();
    local_hosts(sandbox.write(".state/controller/store", ""), 1);
    let mut job = Job::new(Task::Run(format!("touch {}", sandbox.path("ran").display())));
    job.resumable = true;
    Runtime::new().unwrap().block_on(async {
        let fleet = Fleet::open(&settings(&sandbox)).unwrap();
        assert!(matches!(fleet.submit(job.clone()).await, Err(Error::Store { .. })));
        let report = fleet.start(job).unwrap().finish().await;
        assert_eq!(verdicts(&report), [(Verdict::Unfinished(Status::NotStarted), 1)]);
    });
    assert!(!sandbox.path("ran").exists());
}

fn a_kill_spares_the_other_jobs_of_its_process(sandbox: &Sandbox) {
    local_hosts(sandbox, 1);
    let (runtime, fleet) = (Runtime::new().unwrap(), Fleet::open(&settings(sandbox)).unwrap());
    let submit = |()| runtime.block_on(fleet.submit(Job::new(Task::Run(gate(sandbox))))).unwrap();
    let runs = [(); 3].map(submit);
    wait_at_gate(sandbox, 3);
    sandbox.push(&format!("jobs kill {}", runs[1].id())).exits(0);
    sandbox.write("go", "");
    let exits = runs.map(|run| runtime.block_on(run.finish()).summary.exit());
    assert_eq!(exits, [Exit::Success, Exit::Interrupted, Exit::Success]);
}

fn one_of_many_resumes_a_job_and_keeps_its_reports(sandbox: &Sandbox) {
    local_hosts(sandbox, 2);
    sandbox.write(
        "site.sls",
        &format!(
            "
        {{% if grains.id == 'h1' %}}
        quick: {{cmd.run: [name: 'echo once >>{{{{ grains.sandbox }}}}/h1.log']}}
        {{% else %}}
        slow: {{cmd.run: [name: {}]}}
        {{% endif %}}
    ",
            json!(gate(sandbox))
        ),
    );
    let mut job = Job::apply(&["site".into()]).unwrap();
    (job.id, job.resumable) = (Some("deploy-7".parse().unwrap()), true);
    let open = || Fleet::open(&settings(sandbox)).unwrap();

    let (doomed, fleet) = (Runtime::new().unwrap(), open());
    doomed.block_on(fleet.submit(job.clone())).unwrap();
    assert!(matches!(doomed.block_on(fleet.submit(job.clone())), Err(Error::JobRunning(_))));
    wait_at_gate(sandbox, 1);
    let show = || sandbox.push("jobs show deploy-7 --out json");
    wait_until("h1 is stored", || show().json()["h1"].get("status").is_none());
    drop((fleet, doomed));
    wait_until("the job is dead", || listing(sandbox)["deploy-7"]["status"] == "dead");

    Runtime::new().unwrap().block_on(async {
        let fleets = [(); 4].map(|()| open());
        let tries = futures::future::join_all(fleets.iter().map(|it| it.submit(job.clone()))).await;
        let refusals = tries.iter().filter(|tried| matches!(tried, Err(Error::JobRunning(_))));
        assert_eq!(refusals.count(), 3);
        sandbox.write("go", "");
        let report = tries.into_iter().flatten().next().unwrap().finish().await;
        assert_eq!(verdicts(&report), [(Verdict::Changed, 2)]);
        let info = fleets[0].jobs().await.unwrap().get(job.id.as_ref().unwrap()).await.unwrap();
        assert_eq!(info.status, JobStatus::Ended(Exit::Success));
        assert!(matches!(fleets[0].submit(job).await, Err(Error::JobEnded(_))));
    });
    assert_eq!(sandbox.read("h1.log"), "once\n");
    assert_eq!(show().exits(0).changed("h1"), ["quick"]);
}

#[test]
fn the_example_deploys_in_waves_and_rolls_back() {
    let sandbox = Sandbox::new();
    local_hosts(&sandbox, 5);
    sandbox.write(
        "app.sls",
        "
        printf {{ pillar.version }} >>{{ grains.sandbox }}/{{ grains.id }}.versions: cmd.run
    ",
    );
    sandbox.write("healthy.sls", "test {{ grains.id }}-{{ pillar.version }} != h3-3: cmd.run");
    let (runtime, fleet) = (Runtime::new().unwrap(), Fleet::open(&settings(&sandbox)).unwrap());
    let deploy = |new, old| runtime.block_on(example::deploy(&fleet, "h*", new, old)).unwrap();
    assert_eq!([deploy("2", "1"), deploy("3", "2")], [Exit::Success, Exit::Failed]);
    let versions = [1, 2, 3, 4, 5].map(|host| sandbox.read(&format!("h{host}.versions")));
    assert_eq!(versions, ["232", "232", "232", "2", "2"]);
}
