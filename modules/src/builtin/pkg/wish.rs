//! One package that a state names.

use std::fmt;

use crate::facts::{Facts, Stop};
use crate::platform::packages::{Constraint, Inventory, PackageNamed};

#[derive(Clone, Debug)]
pub(super) struct Wish {
    pub(super) name: String,
    pub(super) version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Any,
    Latest,
    Meeting(Constraint),
    /// That of the package file at this URL.
    Of(String),
}

impl Wish {
    pub(super) fn fact(&self) -> PackageNamed {
        PackageNamed(self.name.clone())
    }

    pub(super) fn inventory<'f>(&self, facts: &'f Facts) -> Result<&'f Inventory, Stop> {
        facts.get(&self.fact())
    }

    /// Whether it is installed, as far as can be told without the repositories or the file.
    pub(super) fn is_met(&self, inventory: &Inventory, allow_updates: bool) -> bool {
        let mut versions = inventory.versions(&self.name).into_iter();
        match &self.version {
            Version::Meeting(exact) => versions.any(|version| {
                exact.admits(version, inventory)
                    || (allow_updates && exact.or_later().admits(version, inventory))
            }),
            _ => versions.next().is_some(),
        }
    }
}

impl fmt::Display for Wish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Version::Meeting(constraint) => write!(f, "{} {constraint}", self.name),
            _ => f.write_str(&self.name),
        }
    }
}

/// The wishes that `is_wanted` picks, with all their facts read in one go.
pub(super) fn select<'w>(
    wishes: &'w [Wish],
    facts: &Facts,
    is_wanted: impl Fn(&Wish, &Inventory) -> bool,
) -> Result<Vec<&'w Wish>, Stop> {
    let mut picked = Vec::new();
    Stop::for_each(wishes, |wish| {
        picked.extend(is_wanted(wish, wish.inventory(facts)?).then_some(wish));
        Ok(())
    })?;
    Ok(picked)
}
