#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings, the roster or the record of jobs cannot be used.
    #[error(transparent)]
    Executor(#[from] push_executor::Error),
    /// `push_http` is wrong, or its address cannot be had.
    #[error("{0}")]
    Endpoint(String),
    #[error("the store cannot be used: {0}")]
    Store(#[from] push_store::Error),
}
