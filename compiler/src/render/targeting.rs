//! Whether a target expression matches the host of a render.

use itertools::Itertools;
use push_inventory::{HostData, Target};
use push_value::Map;

use super::host::Host;
use crate::diagnostic::HostError;

/// Only the grains that it takes to decide are fetched.
pub(crate) fn is_targeted(
    target: &Target,
    host: &dyn Host,
    id: &str,
    pillar: &Map,
) -> Result<bool, HostError> {
    let decide = |grains: &Map, grains_are_complete| {
        target.decide(&HostData { id, grains, grains_are_complete, pillar: Some(pillar) })
    };
    if let Some(verdict) = decide(&Map::new(), false) {
        return Ok(verdict);
    }
    let read = |name| Ok(host.grain(name)?.map(|value| (name, value)));
    let grains = match target.grains() {
        Some(names) => names.into_iter().map(read).flatten_ok().collect(),
        None => host.grains(),
    };
    Ok(decide(&grains?, true) == Some(true))
}
