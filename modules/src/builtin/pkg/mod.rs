//! States for packages.

mod arguments;
pub(crate) mod functions;
mod held;
mod installed;
mod package_file;
mod removed;
pub(crate) mod state_functions;
mod uptodate;

use super::define;
use crate::plan::{Definition, ResourceId};
use crate::platform::packages::PackageSpec;

pub(super) use self::package_file::read_url;

pub(crate) const STATES: &[Definition] = &[
    define!("pkg.held", "Keeps packages from being upgraded or removed.", |a| held::Held::parse(
        a, true
    )),
    define!(
        "pkg.installed",
        "Installs packages, at given versions if need be.",
        installed::Installed::parse
    ),
    define!(
        "pkg.latest",
        "Installs packages and keeps them at their newest version.",
        installed::Installed::parse_latest
    ),
    define!("pkg.purged", "Removes packages with their configuration.", |a| {
        removed::Removed::parse(a, true)
    }),
    define!("pkg.removed", "Removes packages.", |a| { removed::Removed::parse(a, false) }),
    define!("pkg.unheld", "Lets held packages be upgraded again.", |a| {
        held::Held::parse(a, false)
    }),
    define!("pkg.uptodate", "Upgrades the installed packages.", uptodate::UpToDate::parse),
];

fn resource(specs: &[PackageSpec]) -> ResourceId {
    ResourceId::Packages(specs.iter().map(|spec| spec.name.clone()).collect())
}
