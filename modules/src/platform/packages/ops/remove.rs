//! Removing packages.

use itertools::Itertools;
use push_value::map;
use serde::{Deserialize, Serialize};

use super::conclude;
use crate::host::Host;
use crate::platform::packages::{
    InstalledPackages, Manager, Options, PackageSpec, Presence, Version,
};
use crate::result::{Error, StateReturn};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Remove {
    pub(crate) specs: Vec<PackageSpec>,
    pub(crate) options: Options,
    pub(crate) purge: bool,
    /// It fails rather than take along what depends on them.
    pub(crate) is_alone: bool,
}

impl Remove {
    pub(crate) fn is_due(&self, spec: &PackageSpec, packages: &InstalledPackages) -> bool {
        packages.named(&spec.name).any(|package| match (&spec.version, package.presence) {
            (_, Presence::Residue) => self.purge,
            (Version::Meeting(constraint), _) => constraint.admits(&package.version, packages),
            _ => true,
        })
    }

    pub(crate) fn done(&self) -> &'static str {
        if self.purge { "purged" } else { "removed" }
    }

    pub(super) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        let manager = Manager::take(host, &self.options).await?;
        let names: Vec<String> =
            self.specs.iter().flat_map(|spec| self.spell(spec, &manager.before)).collect();
        let words = names.iter().map(String::as_str).collect_vec();
        let removal = match self.is_alone {
            true => manager.remove_alone(&words).await,
            false => manager.remove(&words, self.purge).await,
        };
        let (after, mut changes) = manager.review().await?;
        if self.purge && after.manager() == "apt" {
            changes = map! { "removed" => manager.before.changes(&after, Presence::Residue), "installed" => changes };
        }
        let left = self.specs.iter().filter(|spec| self.is_due(spec, &after)).join(", ");
        let work = removal.and_then(|()| match left.as_str() {
            "" => Ok(format!("Packages {}: {}", self.done(), names.join(", "))),
            _ => {
                Err(Error::Failed(format!("{} reported success, but left {left}", after.manager())))
            }
        });
        conclude(work, changes)
    }

    /// Where rpm has several versions side by side, such as of the kernel, only the named ones go.
    fn spell(&self, spec: &PackageSpec, packages: &InstalledPackages) -> Vec<String> {
        match (&spec.version, packages.versions(&spec.name)) {
            (Version::Meeting(constraint), versions) if versions.len() > 1 => (versions.iter())
                .filter(|version| constraint.admits(version, packages))
                .map(|version| format!("{}-{version}", spec.name))
                .collect(),
            _ => vec![spec.name.clone()],
        }
    }
}
