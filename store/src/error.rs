use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Cheap to clone, because all the writes of one transaction share its fate.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the store's URL cannot be used: {0}")]
    Url(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Arc<io::Error> },
    #[error("it has format {found}, and this push reads formats up to {known}: use a newer push")]
    NewerFormat { found: i64, known: i64 },
    #[error("no answer within {} s (PUSH_STORE_TIMEOUT)", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("the store was closed")]
    Closed,
    #[error("{}", describe(.0))]
    Database(Arc<sqlx::Error>),
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: Arc::new(cause) }
    }

    /// A broken connection, a deadlock or a server that is shutting down.
    pub fn is_transient(&self) -> bool {
        let Self::Database(error) = self else { return false };
        match &**error {
            sqlx::Error::Io(_) => true,
            sqlx::Error::Database(error) => {
                error.code().is_some_and(|code| code == "40P01" || code.starts_with("57P"))
            }
            _ => false,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    }
}
