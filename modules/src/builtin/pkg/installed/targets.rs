//! From what a state wishes for to what the manager is told to install.

use itertools::Itertools;

use super::Installed;
use crate::builtin::pkg::package_file::fetch;
use crate::builtin::pkg::wish::{Version, Wish};
use crate::error::Error;
use crate::host::Host;
use crate::platform::packages::{Inventory, Lists, Manager, Offer, Target};

impl Installed {
    /// Asks the repositories and reads the package files, to see which packages are to be installed.
    /// A wish that nothing can meet has the reason instead.
    pub(super) async fn choose(
        &self,
        host: &Host,
        manager: &mut Manager<'_>,
        lists: Lists,
    ) -> Result<Vec<(&Wish, Result<Target, String>)>, Error> {
        let before = manager.before.clone();
        let needs_offer = |wish: &&Wish| match wish.version {
            Version::Latest => true,
            Version::Meeting(_) => self.is_due(wish, &before),
            Version::Any | Version::Of(_) => false,
        };
        let names: Vec<&str> =
            self.wishes.iter().filter(needs_offer).map(|wish| wish.name.as_str()).collect();
        let offers = manager.offers(&names, lists).await?;

        let mut chosen = Vec::new();
        for wish in &self.wishes {
            let is_due = self.is_due(wish, &before);
            let choice = match (&wish.version, offers.get(&wish.name)) {
                (Version::Of(_), _) if is_due && matches!(lists, Lists::Borrowed(_)) => {
                    Some(Ok(self.target(wish, None, &before)))
                }
                (Version::Of(url), _) => {
                    let file =
                        fetch(host, url, &self.saltenv).await?.to_string_lossy().into_owned();
                    let version = manager.version_of_file(&file).await?;
                    let target = Target {
                        file: Some(file),
                        ..self.target(wish, version.as_deref(), &before)
                    };
                    (is_due || target.step.is_some_and(|step| step.is_ne())).then_some(Ok(target))
                }
                (_, Some(offer)) => self.choose_offered(wish, offer, &before),
                (_, None) => is_due.then(|| Ok(self.target(wish, None, &before))),
            };
            chosen.extend(choice.map(|choice| (wish, choice)));
        }
        Ok(chosen)
    }

    fn choose_offered(
        &self,
        wish: &Wish,
        offer: &Offer,
        before: &Inventory,
    ) -> Option<Result<Target, String>> {
        let version = match &wish.version {
            Version::Meeting(constraint) => before.highest(
                offer.versions.iter().filter(|version| constraint.admits(version, before)),
            ),
            _ if self.is_due(wish, before) => before.candidate(offer),
            _ => Some(before.upgrade(&wish.name, offer)?),
        };
        Some(match version {
            Some(version) => Ok(self.target(wish, Some(version), before)),
            None if offer.versions.is_empty() => Err(format!("no repository has {}", wish.name)),
            None => Err(format!("no repository has {wish}, only {}", offer.versions.join(", "))),
        })
    }

    fn target(&self, wish: &Wish, version: Option<&str>, before: &Inventory) -> Target {
        let installed = before.versions(&wish.name).pop();
        let step = version.zip(installed).map(|(new, old)| before.compare(new, old));
        Target {
            name: wish.name.clone(),
            version: version.map(str::to_owned),
            file: None,
            step,
            is_newest: wish.version == Version::Latest,
            reinstall: self.reinstall
                && installed.is_some()
                && step.is_none_or(|step| step.is_eq()),
        }
    }
}

/// A manager reports success for a name that another package provides, and for what it skips.
pub(super) fn verify(targets: &[Target], after: &Inventory) -> Result<(), Error> {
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
