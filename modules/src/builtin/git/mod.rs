//! States for git's repositories and configuration, through the host's own `git`.

mod client;
mod cloned;
mod config;
mod latest;
mod repository;
mod update;

use super::define;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "git.cloned",
        "Clones a repository once, and keeps it on a branch.",
        cloned::Cloned::parse
    ),
    define!(
        "git.config_set",
        "Keeps the value of a key of git's configuration.",
        config::Set::parse
    ),
    define!("git.config_unset", "Removes keys from git's configuration.", config::Unset::parse),
    define!(
        "git.latest",
        "Keeps a clone at a branch, tag or commit of its remote.",
        latest::Latest::parse
    ),
];
