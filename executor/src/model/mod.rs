//! Jobs and their results, as data.

mod brake;
mod error;
mod event;
pub(crate) mod event_queue;
mod job;
mod job_id;
mod outcome;
pub mod private_files;
mod report;
mod rollout;
pub(crate) mod salt_args;
mod salt_call;
mod salt_shapes;
mod settings;
mod state_result;
mod summary;

pub use brake::Brake;
pub use error::Error;
pub use event::{Event, Stage};
pub(crate) use job::{DEPTH_VARIABLE, RETRY_OF};
pub use job::{Job, REACTION_LABEL, Task, inherited_depth};
pub use job_id::JobId;
pub use outcome::{CommandOutput, HostReport, Outcome, Status, Verdict};
pub use report::Report;
pub use rollout::{Amount, Rollout, Shard};
pub use settings::Settings;
pub use state_result::{DECIDED_AT_APPLY, StateResult};
pub use summary::{Exit, Summary};

/// Gives the operator a warning.
pub(crate) type Warn<'a> = &'a (dyn Fn(String) + Sync);
