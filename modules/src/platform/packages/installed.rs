//! What is installed.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use push_transport::{Reply, Script};
use push_value::{Map, map};

use super::backend::{self, Backend};
use super::{Offer, PACKAGES};
use crate::facts::{Fact, Facts, PlanError, Recheck};
use crate::host::Host;
use crate::host::record::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Installed,
    /// Its installation or removal was cut short.
    Unfinished,
    /// Removed, but for its configuration.
    Residue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Package {
    /// With its architecture only if that is foreign.
    pub(crate) name: String,
    /// With its architecture in any case.
    pub(super) qualified: String,
    pub(crate) version: String,
    pub(crate) presence: Presence,
    pub(crate) held: bool,
}

impl Package {
    /// For a manager that knows no architectures, holds or halfway states.
    pub(super) fn plain(name: &str, version: &str) -> Self {
        Self {
            name: name.to_owned(),
            qualified: name.to_owned(),
            version: version.to_owned(),
            presence: Presence::Installed,
            held: false,
        }
    }
}

/// Some or all of a host's packages.
#[derive(Clone)]
pub(crate) struct InstalledPackages {
    pub(crate) backend: &'static dyn Backend,
    packages: Arc<[Package]>,
}

impl InstalledPackages {
    fn read(replies: &[Reply]) -> Result<Self, String> {
        let text: String = replies.iter().map(Reply::text).collect();
        let (manager, listing) = text.split_once('\n').unwrap_or_default();
        let backend = backend::named(manager)
            .ok_or("the host has none of apt, dnf, yum, zypper, pacman and apk")?;
        let packages = match replies.iter().all(Reply::succeeded) {
            true => backend.read_installed(listing),
            false => Err(listing.lines().last().unwrap_or_default().to_owned()),
        };
        Self::new(backend, packages)
    }

    pub(super) fn new(
        backend: &'static dyn Backend,
        packages: Result<Vec<Package>, String>,
    ) -> Result<Self, String> {
        let packages =
            packages.map_err(|cause| format!("cannot list the installed packages: {cause}"))?;
        Ok(Self { backend, packages: packages.into() })
    }

    pub(crate) fn manager(&self) -> &'static str {
        self.backend.name()
    }

    pub(crate) fn compare(&self, left: &str, right: &str) -> Ordering {
        self.backend.compare(left, right)
    }

    pub(crate) fn all(&self) -> &[Package] {
        &self.packages
    }

    /// rpm can hold several versions of one package.
    pub(crate) fn named<'i>(&'i self, name: &'i str) -> impl Iterator<Item = &'i Package> {
        (self.packages.iter())
            .filter(move |package| package.name == name || package.qualified == name)
    }

    /// The installed versions, lowest first.
    pub(crate) fn versions<'i>(&'i self, name: &'i str) -> Vec<&'i str> {
        let installed = self.named(name).filter(|package| package.presence == Presence::Installed);
        installed
            .map(|package| package.version.as_str())
            .sorted_by(|a, b| self.compare(a, b))
            .collect()
    }

    pub(crate) fn is_held(&self, name: &str) -> bool {
        self.named(name).any(|package| package.held)
    }

    pub(crate) fn highest<'v>(
        &self,
        versions: impl IntoIterator<Item = &'v String>,
    ) -> Option<&'v str> {
        versions.into_iter().map(String::as_str).max_by(|a, b| self.compare(a, b))
    }

    /// The version that the manager would install.
    pub(crate) fn candidate<'o>(&self, offer: &'o Offer) -> Option<&'o str> {
        let preferred = offer.preferred.as_deref().or_else(|| self.highest(&offer.versions));
        preferred.filter(|version| !version.is_empty())
    }

    /// The candidate, if nothing as new is installed.
    pub(crate) fn upgrade<'o>(&self, name: &str, offer: &'o Offer) -> Option<&'o str> {
        let is_newer =
            |new: &&str| self.versions(name).iter().all(|old| self.compare(old, new).is_lt());
        self.candidate(offer).filter(is_newer)
    }

    /// Each name with its versions, which commas part.
    pub(crate) fn listing(&self, presence: Presence) -> BTreeMap<&str, String> {
        let packages = self.packages.iter().filter(|package| package.presence == presence);
        let groups =
            packages.map(|package| (package.name.as_str(), &package.version)).into_group_map();
        let join = |versions: Vec<&String>| {
            versions.into_iter().sorted_by(|a, b| self.compare(a, b)).join(",")
        };
        groups.into_iter().map(|(name, versions)| (name, join(versions))).collect()
    }

    /// The `old` and `new` versions of whatever differs in `after`.
    pub(crate) fn changes(&self, after: &Self, presence: Presence) -> Map {
        let (old, new) = (self.listing(presence), after.listing(presence));
        let version = |listing: &BTreeMap<&str, String>, name: &str| {
            listing.get(name).cloned().unwrap_or_default()
        };
        (old.keys().merge(new.keys()).dedup())
            .filter(|name| old.get(*name) != new.get(*name))
            .map(|name| {
                (*name, map! { "old" => version(&old, name), "new" => version(&new, name) })
            })
            .collect()
    }
}

/// Records what [`InstalledPackages::changes`] gave.
pub(super) fn record_changes(host: &Host, changes: &Map) {
    host.record(changes.iter().map(|(name, change)| {
        let version = |side| {
            change.as_map().and_then(|it| it.get(side)).map(ToString::to_string).unwrap_or_default()
        };
        Entry::Package { name: name.to_string(), before: version("old"), after: version("new") }
    }));
}

/// An inventory that is good only for its manager's name and order of versions.
pub(crate) fn package_manager(facts: &Facts) -> Result<&InstalledPackages, PlanError> {
    facts.get(&PackageNamed("dpkg".to_owned()))
}

/// An inventory that has this package, if the host does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PackageNamed(pub(crate) String);

impl Fact for PackageNamed {
    type Value = InstalledPackages;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        vec![Script::call(&PACKAGES, "package_query").args(batch.iter().map(|package| &package.0))]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<InstalledPackages>, String> {
        Ok(vec![InstalledPackages::read(replies)?; batch.len()])
    }

    fn recheck(&self, packages: &InstalledPackages) -> Option<Recheck> {
        let version = match packages.named(&self.0).at_most_one().ok()? {
            None => "",
            Some(Package { presence: Presence::Installed, held: false, version, .. }) => version,
            Some(_) => return None,
        };
        let script = Script::call(&PACKAGES, "package_is").args([&self.0, version]).read_only();
        (packages.manager() == "apt").then_some(Recheck::Script(script))
    }

    fn depends_on(path: &Path) -> bool {
        records_packages(path)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct AllPackages;

impl Fact for AllPackages {
    type Value = InstalledPackages;

    fn scripts(_: &[Self]) -> Vec<Script> {
        vec![Script::call(&PACKAGES, "package_query")]
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<InstalledPackages>, String> {
        Ok(vec![InstalledPackages::read(replies)?])
    }

    fn depends_on(path: &Path) -> bool {
        records_packages(path)
    }
}

/// By single names, since distributions move these folders and link to them.
fn records_packages(path: &Path) -> bool {
    let within = ["dpkg", "rpm", "dnf", "yum", "zypp", "pacman", "apk", "os-release"];
    let above = ["etc", "usr", "var", "lib", "sysimage"];
    path.iter().any(|part| within.iter().any(|name| part == *name))
        || above.iter().any(|name| path.ends_with(name))
}
