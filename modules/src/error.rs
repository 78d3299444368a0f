use itertools::Itertools;
use push_compiler::Diagnostic;

/// Why something asked of a host has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The host is out of reach: nothing more can be done there.
    #[error(transparent)]
    Transport(#[from] push_transport::Error),
    /// A template or the tree is at fault.
    #[error("{}", .0.iter().join("\n"))]
    Refused(Vec<Diagnostic>),
    /// The plan no longer fits the host, and may be made again.
    #[error(transparent)]
    Stale(#[from] crate::Stale),
    /// The host answered, and it did not work.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }

    /// Why a step did not work, for a task that goes on to look at what came of it.
    pub(crate) fn reason<T>(result: Result<T, Self>) -> Result<Option<String>, Self> {
        match result {
            Ok(_) => Ok(None),
            Err(Self::Failed(reason)) => Ok(Some(reason)),
            Err(error) => Err(error),
        }
    }
}
