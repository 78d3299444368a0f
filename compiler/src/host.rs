//! What rendering asks of the target.

use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

/// The target of a render. Methods may block.
pub trait Host: Send + Sync {
    /// One top-level grain. Costly ones are fetched only when asked for.
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError>;

    /// Every grain.
    fn grains(&self) -> Result<Map, HostError>;

    /// Whether [`Host::call`] knows an execution function, such as `cmd.run`.
    fn has_function(&self, name: &str) -> bool;

    /// The names of those functions, to suggest one when a template misspells it.
    fn functions(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Calls an execution function that needs the target.
    fn call(&self, function: &str, call: Call) -> Result<Value, HostError>;
}

/// The arguments of an execution function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    #[serde(with = "push_value::exact")]
    pub args: Vec<Value>,
    #[serde(with = "push_value::exact")]
    pub kwargs: Map,
}

/// Why a [`Host`] has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    /// The answer needs the network, and this render may not block. It is to be done again.
    #[error("the host has to be asked")]
    WouldWait,
    /// The function ran and failed. A render reports this at the template's line.
    #[error("{0}")]
    Failed(String),
    /// The host stopped answering.
    #[error("{0}")]
    Lost(String),
}
