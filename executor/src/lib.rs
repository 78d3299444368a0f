//! Runs Salt state trees and commands on a fleet. The `push` binary is a thin layer over this.
//!
//! A [`Fleet`] starts a [`Job`]. The [`Run`] tells [`Event`]s as they happen, and ends in a
//! [`Report`] that has every targeted host. [`Jobs`] finds a job in the store, whichever process
//! ran it. Nothing here prints, and all of it needs a tokio runtime.
//!
//! There are three ways to get a job's results. The limits are in the [`Job`] and the [`Settings`],
//! so they mean the same in all three, and to stop listening never stops a job.
//!
//! # Waiting
//!
//! ```
//! use push_executor::{Exit, Fleet, Job, Outcome, Settings, Task};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let entry = format!("{{transport: local, state_dir: {:?}}}", scratch.path());
//! # std::fs::write(scratch.path().join("roster"), format!("web1: {entry}"))?;
//! # std::fs::write(scratch.path().join("site.sls"), "greeting: test.succeed_with_changes")?;
//! # std::env::set_current_dir(&scratch)?;
//! let mut settings = Settings::default();
//! settings.roster = Some("roster".into());
//! # (settings.state_dir, settings.store) = (Some("state".into()), Some(String::new()));
//! let fleet = Fleet::open(&settings)?;
//!
//! let mut job = Job::new(Task::Run("echo hello".into()));
//! job.target = "web*".into();
//! let report = fleet.start(job)?.finish().await;
//! fleet.close().await;
//!
//! assert_eq!(report.summary.exit(), Exit::Success);
//! assert!(matches!(&report.hosts[0].outcome, Outcome::Ran(output) if output.stdout == b"hello\n"));
//! # Ok(())
//! # }
//! ```
//!
//! # Streaming
//!
//! ```
//! use push_executor::{Event, Exit, Job, Verdict};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let entry = format!("{{transport: local, state_dir: {:?}}}", scratch.path());
//! # std::fs::write(scratch.path().join("roster"), format!("web1: {entry}"))?;
//! # std::fs::write(scratch.path().join("site.sls"), "greeting: test.succeed_with_changes")?;
//! # std::env::set_current_dir(&scratch)?;
//! # let mut settings = push_executor::Settings::default();
//! # (settings.state_dir, settings.store) = (Some("state".into()), Some(String::new()));
//! # let fleet = push_executor::Fleet::open(&settings)?;
//! let mut run = fleet.start(Job::apply(&["site.sls".into()])?)?;
//! let mut changed = Vec::new();
//! while let Some(event) = run.next().await {
//!     if let Event::Finished(report) = event
//!         && report.outcome.verdict() == Verdict::Changed
//!     {
//!         changed.push(report.host);
//!     }
//! }
//! assert_eq!(changed, ["web1".into()]);
//! assert_eq!(run.finish().await.summary.exit(), Exit::Success);
//! # Ok(())
//! # }
//! ```
//!
//! # Taking an id
//!
//! The job runs on the runtime of the process that submitted it. Any process can wait for it.
//!
//! ```
//! use std::time::Duration;
//!
//! use push_executor::{Exit, Job, Jobs, Task};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let entry = format!("{{transport: local, state_dir: {:?}}}", scratch.path());
//! # std::fs::write(scratch.path().join("roster"), format!("web1: {entry}"))?;
//! # std::fs::write(scratch.path().join("site.sls"), "greeting: test.succeed_with_changes")?;
//! # std::env::set_current_dir(&scratch)?;
//! # let mut settings = push_executor::Settings::default();
//! # (settings.state_dir, settings.store) = (Some("state".into()), Some(String::new()));
//! # let fleet = push_executor::Fleet::open(&settings)?;
//! let mut job = Job::new(Task::Run("sleep 60".into()));
//! job.timeout = Some(Duration::from_millis(100));
//! let id = fleet.submit(job).await?.id().clone();
//!
//! let jobs = Jobs::open(&settings).await?;
//! assert_eq!(jobs.wait(&id).await?.summary.exit(), Exit::Failed);
//!
//! let retry = jobs.to_retry(&id).await?.ok_or("no host failed")?;
//! assert_eq!(retry.job.only, Some(vec!["web1".into()]));
//! # Ok(())
//! # }
//! ```
//!
//! `examples/rolling_deploy.rs` is a whole program.
//!
//! # Layout
//!
//! Each private module uses only those before it:
//!
//! 1. `model`: jobs and their results, as data.
//! 2. `secrets`: finding secrets, and redacting them.
//! 3. `history`: the record of jobs in the store, and saved plans.
//! 4. `config`: a fleet's hosts, trees, settings and logins.
//! 5. `bus`: the stream of events.
//! 6. `scheduler`: one host's states, in order and in batches.
//! 7. `run`: a job's hosts, from the queue to their reports.
//! 8. `controller`: the mine, events and orchestration steps, for states.
//! 9. `api`: [`Fleet`] and [`Run`].

#![warn(missing_docs)]
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod api;
mod bus;
mod config;
mod controller;
mod history;
mod model;
mod run;
mod scheduler;
mod secrets;

pub use api::{Findings, Fleet, Run};
pub use bus::{Published, Tail, outside_event};
pub use history::{JobInfo, JobStatus, Jobs, Replay, Rerun, SavedPlan};
pub use model::{
    Amount, Brake, CommandOutput, DECIDED_AT_APPLY, Error, Event, Exit, HostReport, Job, JobId,
    Outcome, Report, Rollout, Settings, Shard, Stage, StateResult, Status, Summary, Task, Verdict,
};
pub use push_compiler::yaml::load as load_yaml;
pub use push_compiler::{Call, CountingAllocator, Diagnostic, Graph, Place, Selection};
pub use push_modules::{Parameter, Provenance, Reference, Support};
pub use push_transport::{Notice, Operator, Question, Secret, Stream};
pub use push_value::{Map, Value, map};
pub use secrets::REDACTED;

// For push-cli and push-reactor, which are released together with this crate.
#[doc(hidden)]
pub use {
    api::Reaction,
    bus::PlainEvent,
    config::ReactorConfig,
    history::Cipher,
    model::{REACTION_LABEL, inherited_depth, private_files},
    push_compiler::yaml::{DumpError, dump_portable as dump_yaml},
    push_compiler::{ModuleKind, Salt},
};
