//! What a job tells its caller while it runs.

use std::sync::Arc;

use push_transport::Stream;
use serde::{Deserialize, Serialize};

use super::{HostReport, JobId, StateResult};

/// The events of one host come in the order they happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant tells of its fields")]
pub enum Event {
    /// Something that does not stop the job. Each is told once, however many hosts it concerns.
    Warning(String),
    /// The store has the job, so from now on any process can find it by this id.
    Recorded(JobId),
    /// The brake was pulled. What is running goes on until it ends or is aborted.
    Stopping,
    /// A wave of a rollout begins. They are counted from 1.
    #[non_exhaustive]
    Wave { number: usize, of: usize, hosts: Vec<Arc<str>> },
    /// The host has come to another stage.
    #[non_exhaustive]
    Stage { host: Arc<str>, stage: Stage },
    /// The host's work waits on a limit, such as `--per-host`. `None` says that it goes on.
    #[non_exhaustive]
    Held { host: Arc<str>, by: Option<String> },
    /// The host is being waited for on this state's behalf. Quick states only finish, and one with
    /// guards may be announced twice.
    #[non_exhaustive]
    StateStarted { host: Arc<str>, tag: String, id: String, function: String },
    /// A state has its result, which the host's report will have too.
    #[non_exhaustive]
    StateFinished { host: Arc<str>, result: Arc<StateResult> },
    /// What a shell command has printed since the last such event, if [`Job::follow_output`] is
    /// set. These are whole lines, but for the end of a stream.
    ///
    /// [`Job::follow_output`]: crate::Job::follow_output
    #[non_exhaustive]
    Output {
        host: Arc<str>,
        #[serde(with = "StreamName")]
        stream: Stream,
        #[serde(with = "push_value::exact")]
        lines: Vec<u8>,
    },
    /// The host's grains or pillar showed that the target does not mean it.
    #[non_exhaustive]
    NotTargeted { host: Arc<str> },
    /// Something happened within the step of an orchestration that has this id.
    #[non_exhaustive]
    Step { id: Arc<str>, event: Box<Event> },
    /// Comes once for every targeted host, as its last event.
    Finished(HostReport),
}

/// What push is doing for a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant tells of its fields")]
pub enum Stage {
    /// Nothing, until its wave comes.
    Pending,
    /// Dialling and logging in.
    Connecting,
    /// Another run has the host's lock.
    #[non_exhaustive]
    Queued { holder: String },
    /// Reading its grains, and rendering its pillar and states.
    Compiling,
    /// The task itself, in a few words.
    Working(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stream")]
enum StreamName {
    Stdout,
    Stderr,
}
