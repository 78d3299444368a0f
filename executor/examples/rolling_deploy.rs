//! Deploys a version to a fleet in waves, and takes it back at the first sign of trouble.
//!
//!     cargo run --example rolling_deploy -- TREE 'web*' 2.0 1.9
//!
//! TREE has a `roster`, an `app.sls` that installs `pillar.version`, and a `healthy.sls` that fails
//! unless the host serves it. One host goes first, and then a quarter of them at a time.

#![allow(clippy::print_stdout, reason = "a program's output")]

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use push_executor::{Error, Event, Exit, Fleet, Job, Selection, Settings, Task, map};

/// Holds templates to their limit on memory.
#[global_allocator]
static ALLOCATOR: push_executor::CountingAllocator = push_executor::CountingAllocator;

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [tree, target, version, previous] = &arguments[..] else {
        return Err("usage: rolling_deploy TREE TARGET VERSION PREVIOUS_VERSION".into());
    };
    let mut settings = Settings::default();
    settings.roster = Some(PathBuf::from(tree).join("roster"));
    settings.roots = vec![tree.into()];

    // Every job below shares this fleet's one login to each host.
    let fleet = Fleet::open(&settings)?;
    let exit = deploy(&fleet, target, version, previous).await;
    fleet.close().await;
    Ok(ExitCode::from(exit? as u8))
}

pub(crate) async fn deploy(
    fleet: &Fleet,
    target: &str,
    version: &str,
    previous: &str,
) -> Result<Exit, Error> {
    let mut listing = Job::new(Task::List);
    listing.target = target.into();
    let listed = fleet.start(listing)?.finish().await.summary;
    if listed.exit() != Exit::Success {
        println!("cannot tell which hosts '{target}' means");
        return Ok(listed.exit());
    }
    let hosts: Vec<_> =
        listed.groups().flat_map(|(_, hosts)| hosts).map(|it| it.to_string()).collect();

    let (canary, others) = hosts.split_at(1);
    let mut touched = Vec::new();
    for wave in [canary].into_iter().chain(others.chunks(hosts.len().div_ceil(4))) {
        touched.extend_from_slice(wave);
        let exit = install(fleet, wave, version).await?;
        if exit != Exit::Success {
            match install(fleet, &touched, previous).await? {
                Exit::Success => println!("rolled back to {previous}"),
                _ => println!("the rollback to {previous} failed too"),
            }
            return Ok(exit);
        }
    }
    println!("{version} is on all {} hosts", hosts.len());
    Ok(Exit::Success)
}

/// A host that does not answer is not a success, so it stops the deploy as a failed one does.
async fn install(fleet: &Fleet, hosts: &[String], version: &str) -> Result<Exit, Error> {
    for sls in ["app", "healthy"] {
        let mut job = Job::new(Task::Apply(Selection::Sls(vec![sls.into()])));
        job.only = Some(hosts.to_vec());
        job.pillar = map! { "version" => version };
        job.timeout = Some(Duration::from_secs(300));

        let mut run = fleet.start(job)?;
        while let Some(event) = run.next().await {
            match event {
                Event::Recorded(id) => println!("{sls} {version}: push jobs show {id}"),
                Event::Warning(warning) => println!("  warning: {warning}"),
                Event::Finished(report) => {
                    println!("  {}: {:?}", report.host, report.outcome.verdict())
                }
                _ => {}
            }
        }
        let exit = run.finish().await.summary.exit();
        if exit != Exit::Success {
            return Ok(exit);
        }
    }
    Ok(Exit::Success)
}
