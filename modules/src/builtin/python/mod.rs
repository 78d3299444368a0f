//! States for Python's packages and virtual environments.

mod installed;
mod options;
mod pip;
mod removed;
mod requirement;
mod uptodate;
mod virtualenv;

use super::define;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!("pip.installed", "Keeps Python packages installed.", installed::Installed::parse),
    define!("pip.removed", "Removes a Python package.", removed::Removed::parse),
    define!("pip.uptodate", "Upgrades every Python package.", uptodate::UpToDate::parse),
    define!(
        "virtualenv.managed",
        "Keeps a virtual environment, with its requirements.",
        virtualenv::Virtualenv::parse
    ),
    define!(
        "virtualenv.manage",
        "Another spelling of `virtualenv.managed`.",
        virtualenv::Virtualenv::parse
    ),
];
