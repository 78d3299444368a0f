//! What became of a job on one host.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use push_compiler::Diagnostic;
use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::StateResult;

/// One host's part in a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostReport {
    /// Its id in the roster.
    pub host: Arc<str>,
    /// Its result, or why it has none.
    pub outcome: Outcome,
    /// When its turn in the queue came.
    pub started: SystemTime,
    /// From its turn in the queue to its result.
    pub duration: Duration,
    /// How often push waited for an answer from the host.
    pub round_trips: u64,
}

impl HostReport {
    pub(crate) fn without_run(host: Arc<str>, outcome: Outcome) -> Self {
        Self { host, outcome, started: SystemTime::now(), duration: Duration::ZERO, round_trips: 0 }
    }
}

/// What a task came to on a host. [`Outcome::verdict`] judges any of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant tells of its fields")]
pub enum Outcome {
    /// The host is among those that the target means.
    Listed,
    /// The compiled states, as Salt's `state.show_lowstate` has them.
    Compiled(#[serde(with = "push_value::exact")] Vec<Map>),
    /// The results of the states, in the order they ran.
    Applied(Vec<Arc<StateResult>>),
    /// A shell command ran to its end.
    Ran(CommandOutput),
    /// What an execution function gave. If it failed, that may be its complaint.
    #[non_exhaustive]
    Returned {
        #[serde(with = "push_value::exact")]
        value: Value,
        retcode: i32,
    },
    /// The tree does not compile for this host. Nothing was changed.
    Refused(Vec<Diagnostic>),
    /// There is no result. `states` are those that did finish.
    #[non_exhaustive]
    Unfinished { status: Status, error: String, states: Vec<Arc<StateResult>> },
}

/// What a shell command left.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Its exit status; 127 if it could not be started.
    pub retcode: i32,
    /// Up to [`Settings::max_output`](crate::Settings::max_output) bytes.
    #[serde(with = "push_value::exact")]
    pub stdout: Vec<u8>,
    /// Limited in the same way.
    #[serde(with = "push_value::exact")]
    pub stderr: Vec<u8>,
    /// It printed more than push keeps.
    pub truncated: bool,
}

/// Why a host has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// push never got in, so nothing ran.
    Unreachable,
    /// The host fell silent or went away. What was under way may or may not have happened.
    Unknown,
    /// Another run kept the host's lock.
    Busy,
    /// [`Job::timeout`](crate::Job::timeout) ran out.
    TimedOut,
    /// The brake was pulled after its work had begun.
    Interrupted,
    /// The brake or the failure budget came first, so nothing ran.
    NotStarted,
}

impl Status {
    /// The spelling in JSON.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Unknown => "unknown",
            Self::Busy => "busy",
            Self::TimedOut => "timed_out",
            Self::Interrupted => "interrupted",
            Self::NotStarted => "not_started",
        }
    }
}

impl Outcome {
    pub(crate) fn unfinished(status: Status, error: impl ToString) -> Self {
        Self::Unfinished { status, error: error.to_string(), states: Vec::new() }
    }

    /// For states, the worst of theirs.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Applied(states) => {
                states.iter().map(|state| state.verdict()).max().unwrap_or(Verdict::Succeeded)
            }
            Self::Ran(CommandOutput { retcode, .. }) | Self::Returned { retcode, .. }
                if *retcode != 0 =>
            {
                Verdict::Failed
            }
            Self::Listed | Self::Compiled(_) | Self::Ran(_) | Self::Returned { .. } => {
                Verdict::Succeeded
            }
            Self::Refused(_) => Verdict::Refused,
            Self::Unfinished { status, .. } => Verdict::Unfinished(*status),
        }
    }
}

/// How it went for one host, or one state, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    /// It worked, and no state reported a change.
    Succeeded,
    /// It worked, and a state changed something or, in a dry run, would.
    Changed,
    /// A state, a command or a function failed.
    Failed,
    /// The tree does not compile for it. Nothing was changed.
    Refused,
    /// There is no result.
    Unfinished(Status),
}
