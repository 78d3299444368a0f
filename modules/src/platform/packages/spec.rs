//! One package that a state names.

use std::fmt;

use crate::facts::{Facts, PlanError};
use crate::platform::packages::{Constraint, InstalledPackages, PackageNamed};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PackageSpec {
    pub(crate) name: String,
    pub(crate) version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    Any,
    Latest,
    Meeting(Constraint),
    /// That of the package file at this URL, or at this path once the host has it.
    Of(String),
}

impl PackageSpec {
    pub(crate) fn fact(&self) -> PackageNamed {
        PackageNamed(self.name.clone())
    }

    pub(crate) fn packages<'f>(
        &self,
        facts: &'f Facts,
    ) -> Result<&'f InstalledPackages, PlanError> {
        let (packages, name) = (facts.get(&self.fact())?, &self.name);
        let version = || Some(packages.versions(name).join(",")).filter(|it| !it.is_empty());
        facts.host().observe(|| (format!("package {name}"), version().unwrap_or("absent".into())));
        Ok(packages)
    }

    /// Whether it is installed, as far as can be told without the repositories or the file.
    pub(crate) fn is_met(&self, packages: &InstalledPackages, allow_updates: bool) -> bool {
        let mut versions = packages.versions(&self.name).into_iter();
        match &self.version {
            Version::Meeting(exact) => versions.any(|version| {
                exact.admits(version, packages)
                    || (allow_updates && exact.or_later().admits(version, packages))
            }),
            _ => versions.next().is_some(),
        }
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Version::Meeting(constraint) => write!(f, "{} {constraint}", self.name),
            _ => f.write_str(&self.name),
        }
    }
}

/// The wishes that `is_wanted` picks, with all their facts read in one go.
pub(crate) fn select<'w>(
    specs: &'w [PackageSpec],
    facts: &Facts,
    is_wanted: impl Fn(&PackageSpec, &InstalledPackages) -> bool,
) -> Result<Vec<&'w PackageSpec>, PlanError> {
    let mut picked = Vec::new();
    PlanError::for_each(specs, |spec| {
        picked.extend(is_wanted(spec, spec.packages(facts)?).then_some(spec));
        Ok(())
    })?;
    Ok(picked)
}
