//! Facts that a host keeps for the whole run: its grains, and the environment of its commands.

use std::path::Path;

use push_transport::{Reply, Script};
use push_value::{Map, Value};

use super::{Fact, Facts, PlanError};
use crate::host::grains::Probe;

impl Facts {
    /// Any grain, read along with other facts if it has not been.
    pub(crate) fn grain(&self, name: &str) -> Result<Option<Value>, PlanError> {
        let grains = self.host().grains();
        match grains.probe_for(name) {
            Some(probe) => Ok(self.get(&probe)?.get(name).cloned()),
            None => Ok(grains.get(name)),
        }
    }

    /// The environment that a command starts from.
    pub(crate) fn environment(&self) -> Result<Map, PlanError> {
        let login = self.get(&Script::program("cat").arg("/proc/self/environ"))?.text();
        let mut all: Map = (login.split('\0'))
            // That one is the serving shell's own, and commands do not see it.
            .filter(|variable| *variable != "LC_ALL=C")
            .filter_map(|variable| variable.split_once('='))
            .collect();
        for (name, value) in self.host().environment().variables().iter() {
            all.set(name, value.as_ref());
        }
        all.retain(|_, value| *value != Value::Null);
        Ok(all)
    }
}

impl Fact for Probe {
    type Value = Map;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        Self::scripts(batch)
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Map>, String> {
        Self::read(batch, replies)
    }

    /// Grains hold still during a run, unless a state asks for them to be read again.
    fn depends_on(_: &Path) -> bool {
        false
    }
}
