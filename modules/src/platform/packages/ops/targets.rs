//! From what a state asks for to what the manager is told to install.

use itertools::Itertools;

use super::Install;
use crate::platform::packages::{
    InstalledPackages, Lists, Manager, Offer, PackageSpec, Target, Version,
};
use crate::result::Error;

impl Install {
    /// Asks the repositories and reads the package files, to see which packages are to be installed.
    /// A spec that nothing can meet has the reason instead.
    pub(crate) async fn choose(
        &self,
        manager: &mut Manager<'_>,
        lists: Lists,
    ) -> Result<Vec<(&PackageSpec, Result<Target, String>)>, Error> {
        let before = manager.before.clone();
        let needs_offer = |spec: &&PackageSpec| self.needs_offer(spec, &before);
        let names: Vec<&str> =
            self.specs.iter().filter(needs_offer).map(|spec| spec.name.as_str()).collect();
        let offers = manager.offers(&names, lists).await?;

        let mut chosen = Vec::new();
        for spec in &self.specs {
            let is_due = self.is_due(spec, &before);
            let choice = match (&spec.version, offers.get(&spec.name)) {
                (Version::Of(_), _) if is_due && matches!(lists, Lists::Borrowed(_)) => {
                    Some(Ok(self.target(spec, None, &before)))
                }
                (Version::Of(file), _) => {
                    let version = manager.version_of_file(file).await?;
                    let target = Target {
                        file: Some(file.clone()),
                        ..self.target(spec, version.as_deref(), &before)
                    };
                    (is_due || target.step.is_some_and(|step| step.is_ne())).then_some(Ok(target))
                }
                (_, Some(offer)) => self.choose_offered(spec, offer, &before),
                (_, None) => is_due.then(|| Ok(self.target(spec, None, &before))),
            };
            chosen.extend(choice.map(|choice| (spec, choice)));
        }
        Ok(chosen)
    }

    pub(super) fn needs_offer(&self, spec: &PackageSpec, before: &InstalledPackages) -> bool {
        match spec.version {
            Version::Latest => true,
            Version::Meeting(_) => self.is_due(spec, before),
            Version::Any | Version::Of(_) => false,
        }
    }

    pub(super) fn choose_offered(
        &self,
        spec: &PackageSpec,
        offer: &Offer,
        before: &InstalledPackages,
    ) -> Option<Result<Target, String>> {
        let version = match &spec.version {
            Version::Meeting(constraint) => before.highest(
                offer.versions.iter().filter(|version| constraint.admits(version, before)),
            ),
            _ if self.is_due(spec, before) => before.candidate(offer),
            _ => Some(before.upgrade(&spec.name, offer)?),
        };
        Some(match version {
            Some(version) => Ok(self.target(spec, Some(version), before)),
            None if offer.versions.is_empty() => Err(format!("no repository has {}", spec.name)),
            None => Err(format!("no repository has {spec}, only {}", offer.versions.join(", "))),
        })
    }

    pub(super) fn target(
        &self,
        spec: &PackageSpec,
        version: Option<&str>,
        before: &InstalledPackages,
    ) -> Target {
        let installed = before.versions(&spec.name).pop();
        let step = version.zip(installed).map(|(new, old)| before.compare(new, old));
        Target {
            name: spec.name.clone(),
            version: version.map(str::to_owned),
            file: None,
            step,
            is_newest: spec.version == Version::Latest,
            bound: match &spec.version {
                Version::Meeting(constraint) => constraint.bound(),
                _ => None,
            },
            reinstall: self.reinstall
                && installed.is_some()
                && step.is_none_or(|step| step.is_eq()),
        }
    }
}

/// A manager reports success for a name that another package provides, and for what it skips.
pub(super) fn verify(targets: &[Target], after: &InstalledPackages) -> Result<(), Error> {
    let is_there = |target: &&Target| {
        let is_right = |found: &&str| {
            target.version.as_ref().is_none_or(|wanted| after.compare(found, wanted).is_eq())
        };
        after.versions(&target.name).iter().any(is_right)
    };
    match targets.iter().filter(|target| !is_there(target)).map(|target| &target.name).join(", ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Error::Failed(format!(
            "{} reported success, but did not install {missing}; does a package of another name provide it?",
            after.manager()
        ))),
    }
}
