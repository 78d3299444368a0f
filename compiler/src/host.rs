use push_value::{Map, Value};

/// What rendering asks of the target. Calls may block.
pub trait Host: Send + Sync {
    /// One top-level grain. Costly ones are fetched only when asked for.
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError>;
    fn grains(&self) -> Result<Map, HostError>;
    fn has_function(&self, name: &str) -> bool;
    fn call(&self, function: &str, call: Call) -> Result<Value, HostError>;
}

/// The arguments of an execution function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    pub args: Vec<Value>,
    pub kwargs: Map,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    #[error("the answer needs a connection to the host")]
    WouldWait,
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Lost(String),
}
