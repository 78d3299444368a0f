//! What rendering asks of the target.

use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::diagnostic::HostError;

/// The target of a render. Methods may block.
pub trait Host: Send + Sync {
    /// One top-level grain. Costly ones are fetched only when asked for.
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError>;

    /// Every grain.
    fn grains(&self) -> Result<Map, HostError>;

    /// Calls an execution function that needs the target.
    fn call(&self, function: &str, call: Call) -> Result<Value, HostError>;

    /// Whether a Python function loads on the target, as far as is known.
    fn has_function(&self, _function: &str) -> bool {
        true
    }

    /// Has the target's Python worker render a file. `None` if there is no real target.
    fn render_in_python(&self, _request: &Map) -> Option<Result<Value, HostError>> {
        None
    }
}

/// The arguments of an execution function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    #[serde(with = "push_value::exact")]
    pub args: Vec<Value>,
    #[serde(with = "push_value::exact")]
    pub kwargs: Map,
}

/// A host of which only the grains are known.
#[derive(Clone, Debug, Default)]
pub struct OfflineHost {
    pub grains: Map,
}

impl Host for OfflineHost {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        Ok(self.grains.get(name).cloned())
    }

    fn grains(&self) -> Result<Map, HostError> {
        Ok(self.grains.clone())
    }

    fn call(&self, function: &str, _: Call) -> Result<Value, HostError> {
        let message = format!("{function} needs a host to ask, and there is none here");
        Err(HostError::Failed(message))
    }
}
