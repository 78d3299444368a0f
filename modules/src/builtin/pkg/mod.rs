//! States for packages.

mod arguments;
pub(crate) mod functions;
mod held;
mod installed;
mod package_file;
mod removed;
pub(crate) mod state_functions;
mod uptodate;
mod wish;

use push_value::Map;

pub(super) use self::package_file::read_url;
use super::define;
use crate::error::Error;
use crate::plan::{Definition, Outcome};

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

/// The outcome of work that may have changed packages even though it failed.
fn conclude(work: Result<String, Error>, changes: Map) -> Result<Outcome, Error> {
    match work {
        Ok(comment) => Ok(Outcome::changed(comment, changes)),
        Err(Error::Failed(reason)) => Ok(Outcome::failed(reason).with_changes(changes)),
        Err(error) => Err(error),
    }
}
