use itertools::Itertools;
use push_compiler::Diagnostic;
use push_value::Map;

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
    Stale(#[from] Stale),
    /// The host answered, and it did not work.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }

    /// Why a step did not work, for work that goes on to look at what came of it.
    pub(crate) fn reason<T>(result: Result<T, Self>) -> Result<Option<String>, Self> {
        match result {
            Ok(_) => Ok(None),
            Err(Self::Failed(reason)) => Ok(Some(reason)),
            Err(error) => Err(error),
        }
    }
}

/// A precondition did not hold, so the write that depended on it was not made.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{path} changed between being read and being written")]
pub struct Stale {
    path: String,
    /// The changes of a plan that was carried out in part. The next plan does not see them.
    pub(crate) changes: Box<Map>,
}

impl Stale {
    /// How many plans are tried for one change.
    pub(crate) const MAX_PLANS: usize = 5;

    /// Why the state fails once the last plan was stale too.
    pub(crate) fn final_message(&self) -> String {
        format!("{self}, {} times in a row, and was left as it is", Self::MAX_PLANS)
    }

    pub(crate) fn new(path: &str) -> Self {
        Self { path: path.to_owned(), changes: Box::default() }
    }

    #[must_use]
    pub(crate) fn after(self, changes: &Map) -> Self {
        Self { changes: Box::new(changes.clone()), ..self }
    }
}
