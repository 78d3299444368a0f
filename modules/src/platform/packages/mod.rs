//! Packages, through whichever manager the host has.

mod backend;
mod constraint;
mod installed;
mod manager;
mod ops;
mod options;
mod spec;
pub(crate) mod version;

use push_transport::Library;

pub(crate) use backend::{Offer, Target};
pub(crate) use constraint::Constraint;
pub(crate) use installed::{
    AllPackages, InstalledPackages, PackageNamed, Presence, package_manager,
};
pub(crate) use manager::{Lists, Manager, PackageLock, Refresh, repositories_stamp};
pub(crate) use ops::{Install, PackageOp, Remove, conclude};
pub(crate) use options::Options;
pub(crate) use spec::{PackageSpec, Version, select};

static PACKAGES: Library = Library::new("packages", include_str!("packages.sh"));

/// Refuses what a manager would read as an option, a file, a pattern or an order to remove.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let is_name = name
        .starts_with(|first: char| first.is_ascii_alphanumeric() || matches!(first, '_' | '*'))
        && !name.ends_with('-')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._:@~*".contains(c));
    is_name.then_some(()).ok_or_else(|| format!("{name:?} cannot be the name of a package"))
}
