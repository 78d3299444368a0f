//! Runs Salt state trees and commands on a fleet. The `push` binary is a thin layer over this.
//!
//! A [`Fleet`] starts a [`Job`]. The [`Run`] tells [`Event`]s as they happen, and ends in a
//! [`Report`] that has every targeted host. Nothing here prints.
//!
//! ```
//! use push_executor::{Exit, Fleet, Job, Outcome, Settings, Task};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let roster = scratch.path().join("roster");
//! # std::fs::write(&roster, format!("web1: {{transport: local, state_dir: {:?}}}", scratch.path()))?;
//! let mut settings = Settings::default();
//! settings.roster = Some(roster);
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

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod brake;
mod connections;
mod context;
mod dispatch;
mod error;
mod event;
mod events;
mod fleet;
mod holds;
mod inspection;
mod job;
mod jobs;
mod journal;
mod last_seen;
mod layout;
mod mine;
mod offline;
mod orchestration;
mod outcome;
mod reaction;
mod results;
mod rollout;
mod run;
mod salt_call;
mod secrets;
mod settings;
mod state_run;
mod summary;
mod tasks;
mod visit;
mod words;

pub use brake::Brake;
pub use error::Error;
pub use event::{Event, Stage};
pub use events::{Published, Tail, outside_event};
pub use fleet::Fleet;
pub use job::{Job, Task};
pub use jobs::{JobId, JobInfo, JobStatus, Jobs, Replay, Rerun};
pub use offline::Findings;
pub use outcome::{CommandOutput, HostReport, Outcome, Status};
pub use push_compiler::yaml::{DumpError, dump_portable as dump_yaml, load as load_yaml};
pub use push_compiler::{Call, Diagnostic, Graph, Place, Selection};
pub use push_modules::{Parameter, Reference, Support};
pub use push_transport::{Notice, Operator, Question, Secret, Stream};
pub use push_value::{Map, Value, map};
pub use reaction::{Reaction, ReactorConfig};
pub use rollout::{Amount, Rollout, Shard};
pub use run::{Report, Run};
pub use secrets::REDACTED;
pub use settings::Settings;
pub use state_run::StateResult;
pub use summary::{Exit, Summary, Verdict};
