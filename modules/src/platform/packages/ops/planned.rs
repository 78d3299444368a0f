//! An installation that is planned from facts, so that it takes one command. Only apt can tell its
//! offers without the network or its lock.

use std::path::Path;

use itertools::Itertools;
use push_transport::{End, Output, Reply, Script};

use super::{Install, conclude};
use crate::facts::{Fact, Facts, Needs, PlanError, Recheck, observe};
use crate::host::Host;
use crate::platform::packages::backend::{Apt, Backend};
use crate::platform::packages::installed::record_changes;
use crate::platform::packages::manager::{await_refresh, message};
use crate::platform::packages::{
    AllPackages, InstalledPackages, Offer, Options, PACKAGES, PackageLock, PackageSpec, Presence,
    Target, Version,
};
use crate::result::{Error, StateReturn};

/// The status of `package_install_checked` if apt succeeded, and a package is not as wanted.
const UNCONFIRMED: i32 = 99;

/// What apt's lists have of this package.
#[derive(Clone, PartialEq, Eq, Hash)]
struct OfferOf(String);

impl Fact for OfferOf {
    type Value = Offer;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        vec![Script::program("env").args(Apt.offers(&names(batch), &Options::default()))]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Offer>, String> {
        let text: String = replies.iter().map(Reply::text).collect();
        match replies.iter().all(Reply::succeeded) {
            true => Ok(Offer::of_each(&Apt, &names(batch), &text)),
            false => Err(format!("cannot look up packages: {}", text.trim())),
        }
    }

    fn depends_on(path: &Path) -> bool {
        path.iter().any(|name| name == "apt")
            || ["etc", "var", "lib"].iter().any(|it| path.ends_with(it))
    }

    /// Whoever asks for an offer also asks for the stamp of the lists.
    fn recheck(&self, _: &Offer) -> Option<Recheck> {
        Some(Recheck::Needless)
    }
}

fn lists_stamp() -> Script {
    Script::call(&PACKAGES, "package_lists_stamp")
}

fn names(batch: &[OfferOf]) -> Vec<&str> {
    batch.iter().map(|offer| offer.0.as_str()).collect()
}

impl Install {
    /// Offers count only once the lists have been refreshed.
    pub(crate) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        if facts.host().per_run::<PackageLock>().has_refreshed() {
            for spec in self.specs.iter().filter(|spec| spec.version == Version::Latest) {
                needs.fact(OfferOf(spec.name.clone()));
                needs.fact(lists_stamp());
            }
        }
    }

    /// What is to be installed, or `None` if only the manager's own turn can tell.
    pub(crate) fn plan(&self, facts: &Facts) -> Result<Option<Vec<Target>>, PlanError> {
        let Options { lists_last, from_repository, environment, .. } = &self.options;
        let is_plain = (self.hold, self.reinstall, from_repository) == (None, false, &None)
            && lists_last.is_zero()
            && environment.is_empty();
        let Some(first) = self.specs.first().filter(|_| is_plain) else { return Ok(None) };
        for spec in &self.specs {
            let before = spec.packages(facts)?;
            if before.manager() != "apt"
                || before.is_held(&spec.name)
                || matches!(spec.version, Version::Of(_))
            {
                return Ok(None);
            }
        }
        if !await_refresh(facts, first.packages(facts)?, &self.options, self.refresh)? {
            return Ok(None);
        }
        let mut choices = Vec::new();
        PlanError::for_each(&self.specs, |spec| {
            choices.extend(self.choice(facts, spec)?);
            Ok(())
        })?;
        let (targets, problems): (Vec<_>, Vec<_>) = choices.into_iter().partition_result();
        if problems.is_empty() {
            Ok(Some(targets))
        } else {
            Err(PlanError::Failed(problems.join("\n")))
        }
    }

    fn choice(
        &self,
        facts: &Facts,
        spec: &PackageSpec,
    ) -> Result<Option<Result<Target, String>>, PlanError> {
        let before = spec.packages(facts)?;
        if !self.needs_offer(spec, before) {
            return Ok(self.is_due(spec, before).then(|| Ok(self.target(spec, None, before))));
        }
        let stamp = facts.get(&lists_stamp());
        let (offer, _) = PlanError::both(facts.get(&OfferOf(spec.name.clone())), stamp)?;
        Ok(self.choose_offered(spec, offer, before))
    }

    pub(super) fn script(&self) -> Option<Script> {
        let words = Apt.install(&self.planned, &self.options).pop()?;
        let wanted =
            |it: &Target| format!("{}={}", it.name, it.version.as_deref().unwrap_or_default());
        let variables = self.options.variables(&Apt).map(|(name, value)| format!("{name}={value}"));
        let script = Script::call(&PACKAGES, "package_install_checked");
        Some(
            script
                .arg(self.planned.iter().map(wanted).join(" "))
                .arg("env")
                .args(variables)
                .args(words),
        )
    }

    pub(super) async fn conclude(&self, host: &Host, output: Output) -> Result<StateReturn, Error> {
        if String::from_utf8_lossy(&output.stderr).lines().any(|line| Apt.tells_of_lock(line)) {
            return self.apply(host).await;
        }
        let text = String::from_utf8_lossy(&output.stdout).replace('\t', "\n");
        let (before, after) = text.split_once("--\n").unwrap_or_default();
        let read =
            |text| InstalledPackages::new(&Apt, Apt.read_installed(text)).map_err(Error::Failed);
        let changes = read(before)?.changes(&read(after)?, Presence::Installed);
        record_changes(host, &changes);
        let work = match output.end {
            End::Exited(0) => Ok(()),
            End::Exited(UNCONFIRMED) => self.verify(host).await,
            _ => Err(message("install packages", &Output { stdout: Vec::new(), ..output })),
        };
        let names = self.planned.iter().map(|target| &target.name).join(", ");
        conclude(work.map(|()| format!("Installed: {names}")), changes)
    }

    async fn verify(&self, host: &Host) -> Result<(), Error> {
        let after = observe(host, |facts| facts.get(&AllPackages).cloned()).await?;
        super::targets::verify(&self.planned, &after)
    }
}
