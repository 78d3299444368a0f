use push_value::{Map, Value};

use crate::{Call, Host, HostError};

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

    fn has_function(&self, _: &str) -> bool {
        false
    }

    fn call(&self, function: &str, _: Call) -> Result<Value, HostError> {
        let message = format!("{function} needs a host to ask, and there is none here");
        Err(HostError::Failed(message))
    }
}
