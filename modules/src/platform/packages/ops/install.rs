//! Installing packages.

use itertools::Itertools;
use push_value::map;
use serde::{Deserialize, Serialize};

use super::{conclude, hold_changes, set_holds, targets};
use crate::host::Host;
use crate::platform::packages::{
    InstalledPackages, Lists, Manager, Options, PackageSpec, Refresh, Target,
};
use crate::result::{Error, StateReturn};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Install {
    pub(crate) specs: Vec<PackageSpec>,
    pub(crate) options: Options,
    pub(crate) refresh: Refresh,
    pub(crate) hold: Option<bool>,
    pub(crate) allow_updates: bool,
    pub(crate) reinstall: bool,
    /// It is for `pkg.latest`.
    pub(crate) is_latest: bool,
    /// What facts have shown to be due. Without any, the manager is asked when it is applied.
    #[serde(skip)]
    pub(crate) planned: Vec<Target>,
}

impl Install {
    pub(crate) fn is_due(&self, spec: &PackageSpec, packages: &InstalledPackages) -> bool {
        self.reinstall || !spec.is_met(packages, self.allow_updates)
    }

    pub(crate) fn is_hold_due(&self, name: &str, packages: &InstalledPackages) -> bool {
        self.hold.is_some_and(|hold| hold != packages.is_held(name))
    }

    pub(crate) fn settled(&self) -> String {
        match self.specs.as_slice() {
            [] => "No packages are named".to_owned(),
            specs if self.is_latest => format!("Up to date: {}", specs.iter().join(", ")),
            specs => format!("Installed already: {}", specs.iter().join(", ")),
        }
    }

    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        let mut manager = Manager::take(host, &self.options).await?;
        let installed = self.install(&mut manager).await;
        let (after, mut changes) = manager.review().await?;
        let work = async {
            let targets = installed?;
            targets::verify(&targets, &after)?;
            for Target { name, .. } in targets.iter().filter(|target| target.reinstall) {
                let version = after.versions(name).join(",");
                changes.set(name, map! { "old" => &version, "new" => &version });
            }
            let mut comment = match targets.as_slice() {
                [] => self.settled(),
                _ => format!("Installed: {}", targets.iter().map(|target| &target.name).join(", ")),
            };
            let names = self.specs.iter().map(|spec| spec.name.as_str());
            let names: Vec<&str> = names.filter(|name| self.is_hold_due(name, &after)).collect();
            if let Some(hold) = self.hold.filter(|_| !names.is_empty()) {
                comment = format!("{comment}\n{}", set_holds(&manager, &names, hold).await?);
                for name in names {
                    changes.entry(name.into()).or_insert_with(|| hold_changes(hold).into());
                }
            }
            Ok(comment)
        };
        conclude(work.await, changes)
    }

    async fn install(&self, manager: &mut Manager<'_>) -> Result<Vec<Target>, Error> {
        let chosen = self.choose(manager, Lists::Own(self.refresh)).await?;
        let (targets, problems): (Vec<_>, Vec<_>) =
            chosen.into_iter().map(|(_, choice)| choice).partition_result();
        if !problems.is_empty() {
            return Err(Error::Failed(problems.join("\n")));
        }
        if !targets.is_empty() {
            manager.refresh(self.refresh).await?;
            manager.install(&targets).await?;
        }
        Ok(targets)
    }
}
