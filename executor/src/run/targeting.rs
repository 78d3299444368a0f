//! Targets that only a host's grains or pillar can decide.

use push_compiler::compile_pillar;
use push_inventory::{HostData, Target};
use push_modules::Host;
use push_value::Map;

/// For a target that the roster alone does not settle.
pub(crate) async fn is_targeted(
    host: &Host,
    target: &Target,
    overrides: &Map,
) -> Result<bool, push_modules::Error> {
    let (target, overrides) = (target.clone(), overrides.clone());
    let verdict = host.render(move |renderer, host| {
        let mut grains = Map::new();
        match target.grains() {
            None => grains = host.grains()?,
            Some(names) => {
                for name in names {
                    grains.extend(host.grain(name)?.map(|value| (name.into(), value)));
                }
            }
        }
        let facts = HostData {
            id: renderer.id(),
            grains: &grains,
            grains_are_complete: true,
            pillar: None,
        };
        if let Some(verdict) = target.decide(&facts) {
            return Ok(verdict);
        }
        let pillar = compile_pillar(renderer, host, &overrides)?;
        Ok(target.decide(&HostData { pillar: Some(&pillar), ..facts }) == Some(true))
    });
    verdict.await
}
