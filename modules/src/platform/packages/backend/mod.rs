//! What sets one package manager apart from another. Back ends only spell commands and read text.

mod apk;
mod apt;
mod dnf;
mod pacman;
mod rpm;
mod zypper;

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use push_transport::Command;
use push_value::Value;

pub(super) use self::apt::Apt;
use self::dnf::Dnf;
use super::Options;
use super::installed::Package;

/// A command's words.
pub(crate) type Words = Vec<String>;

pub(crate) fn words<'w>(words: impl IntoIterator<Item = &'w str>) -> Words {
    words.into_iter().map(str::to_owned).collect()
}

/// The words whose conditions hold.
pub(crate) fn flags<const N: usize>(flags: [(bool, &str); N]) -> Words {
    words(flags.into_iter().filter_map(|(wanted, flag)| wanted.then_some(flag)))
}

pub(crate) trait Backend: Sync {
    fn name(&self) -> &'static str;

    fn compare(&self, left: &str, right: &str) -> Ordering;

    /// Reads what `package_query` printed.
    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String>;

    fn refresh(&self, options: &Options) -> Words;
    fn read_refresh(&self, _text: &str) -> Value {
        true.into()
    }

    /// Lists the versions that the repositories have.
    fn offers(&self, names: &[&str], options: &Options) -> Words;
    fn read_offers(&self, text: &str) -> HashMap<String, Offer>;

    /// Lists what an upgrade would bring.
    fn upgrades(&self, options: &Options) -> Words;
    fn read_upgrades(&self, text: &str) -> IndexMap<String, String>;

    /// Prints the version of a package file, as its last word.
    fn version_of_file(&self, path: &str) -> Words;

    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words>;
    fn remove(&self, names: &[&str], purge: bool, options: &Options) -> Words;

    /// Without names, everything.
    fn upgrade(&self, names: &[&str], options: &Options) -> Words;

    /// `None` if the manager has no holds.
    fn hold(&self, _names: &[&str], _hold: bool) -> Option<Words> {
        None
    }

    /// Whether this line of a failed command says that another process has the manager's lock.
    fn tells_of_lock(&self, line: &str) -> bool;

    /// Whether this status, other than zero, is only a piece of news.
    fn forgives(&self, _status: i32, _stderr: &str) -> bool {
        false
    }

    /// The environment in which the manager asks no questions.
    fn environment(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What runs `query` on a fresh copy of the lists, if the manager can do that.
    fn with_borrowed_lists(&self, _query: &Words) -> Option<Command> {
        None
    }
}

pub(crate) fn named(name: &str) -> Option<&'static dyn Backend> {
    let all: [&'static dyn Backend; 6] =
        [&Apt, &Dnf("dnf"), &Dnf("yum"), &zypper::Zypper, &pacman::Pacman, &apk::Apk];
    all.into_iter().find(|backend| backend.name() == name)
}

/// What the repositories have of one package.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Offer {
    /// The version that the manager would pick, where that may not be the highest.
    pub(crate) preferred: Option<String>,
    pub(crate) versions: Vec<String>,
}

impl Offer {
    /// One for each of `names`, from what [`Backend::offers`] printed.
    pub(super) fn of_each(backend: &dyn Backend, names: &[&str], text: &str) -> Vec<Self> {
        let offers = backend.read_offers(text);
        // apt leaves out the architecture where it is the native one.
        let offer = |name: &str| offers.get(name).or_else(|| offers.get(name.split(':').next()?));
        names.iter().map(|name| offer(name).cloned().unwrap_or_default()).collect()
    }

    /// From names, each with one of its versions.
    pub(crate) fn collect<'t>(
        rows: impl Iterator<Item = (&'t str, &'t str)>,
    ) -> HashMap<String, Self> {
        let mut offers = HashMap::<String, Self>::new();
        for (name, version) in rows.unique() {
            offers.entry(name.to_owned()).or_default().versions.push(version.to_owned());
        }
        offers
    }
}

/// One package to install.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    /// A package file on the host.
    pub(crate) file: Option<String>,
    /// How the version compares with the installed one, if both are known.
    pub(crate) step: Option<Ordering>,
    /// Whether the version is only what the manager would pick by itself.
    pub(crate) is_newest: bool,
    /// The bound, such as `<2`, under which the version is the highest.
    pub(crate) bound: Option<String>,
    pub(crate) reinstall: bool,
}

impl Target {
    /// The file, or the name and any version with `separator` between them.
    pub(crate) fn spelled(&self, separator: &str) -> String {
        match (&self.file, &self.version) {
            (Some(file), _) => file.clone(),
            (None, Some(version)) => format!("{}{separator}{version}", self.name),
            (None, None) => self.name.clone(),
        }
    }

    pub(crate) fn is_downgrade(&self) -> bool {
        self.step == Some(Ordering::Less)
    }
}
