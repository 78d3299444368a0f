use std::path::{Path, PathBuf};

use push_store::Location;

use super::JobId;

/// Why a job could not be started or found. What goes wrong on a host is an [`Outcome`](crate::Outcome) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant tells of its fields")]
pub enum Error {
    /// Problems in the roster or the `master` file.
    #[error(transparent)]
    Unreadable(#[from] push_compiler::Error),
    /// A folder or an SLS path that cannot be used.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File { path: PathBuf, problem: String },
    #[error("found no roster: name one with --roster, or hosts with --hosts or --local")]
    NoRoster,
    /// A list of hosts or a target expression that does not parse, or that names a host which the
    /// roster lacks.
    #[error("{0}")]
    Hosts(String),
    #[error("no host matches '{0}'")]
    NoMatch(String),
    #[error("{0}")]
    Argument(String),
    /// The store cannot be opened, read or written. `location` has no password.
    #[error("the job store {location}: {problem}")]
    #[non_exhaustive]
    Store { location: String, problem: String },
    #[error("there is no folder for the job store: set PUSH_STATE_DIR or HOME")]
    NoStore,
    /// It never existed in this store, or has been pruned.
    #[error("the store has no job {0}")]
    NoSuchJob(JobId),
    #[error("job {0} is still running")]
    JobRunning(JobId),
    #[error("job {0} has ended")]
    JobEnded(JobId),
    /// Its controller died, and it is not resumable.
    #[error("job {0} cannot be resumed, only retried")]
    JobDead(JobId),
}

impl Error {
    pub(crate) fn argument(problem: impl ToString) -> Self {
        Self::Argument(problem.to_string())
    }

    pub(crate) fn store(location: &Location) -> impl FnOnce(push_store::Error) -> Self {
        move |error| Self::Store { location: location.to_string(), problem: error.to_string() }
    }

    pub(crate) fn record(id: &JobId, error: serde_json::Error) -> Self {
        Self::Store { location: format!("at job {id}"), problem: error.to_string() }
    }

    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        let (path, problem) = (path.to_owned(), problem.to_string());
        Self::File { path, problem }
    }
}
