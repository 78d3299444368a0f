//! As much of a job as its results need.

use push_executor::{Job, Task};

#[derive(Clone, Default)]
pub(crate) struct Subject {
    pub(crate) kind: Kind,
    /// Also true of a call to `state.apply` and its like.
    pub(crate) runs_states: bool,
    /// A dry run.
    pub(crate) test: bool,
    /// Its id in the job store, if it is recorded.
    pub(crate) id: Option<String>,
}

/// The command whose results these are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    Hosts,
    Show,
    #[default]
    Apply,
    Run,
    Call,
    Copy,
}

impl Subject {
    pub(crate) fn of(job: &Job) -> Self {
        let kind = match job.task {
            Task::List => Kind::Hosts,
            Task::Show(_) => Kind::Show,
            Task::Run(_) => Kind::Run,
            Task::Call { .. } => Kind::Call,
            Task::Copy { .. } => Kind::Copy,
            _ => Kind::Apply,
        };
        Self { kind, runs_states: kind == Kind::Apply, test: job.test, id: None }
    }
}
