use std::path::{Path, PathBuf};

/// Why a job could not start. What goes wrong on a host is an [`Outcome`](crate::Outcome) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Problems in the roster or the `master` file.
    #[error(transparent)]
    Unreadable(#[from] push_compiler::Error),
    /// A folder or an SLS path that cannot be used.
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("found no roster: name one with --roster, or hosts with --hosts or --local")]
    NoRoster,
    /// A list of hosts or a target expression that does not parse.
    #[error("{0}")]
    Hosts(String),
    #[error("no host matches '{0}'")]
    NoMatch(String),
    #[error("{0}")]
    Argument(String),
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        let (path, problem) = (path.to_owned(), problem.to_string());
        Self::File { path, problem }
    }
}
