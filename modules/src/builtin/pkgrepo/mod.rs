//! States for repositories of packages.

mod absent;
mod apk;
mod apt;
mod entry;
mod keys;
mod managed;
mod revision;
mod section;
mod source_list;

use super::define;
use crate::plan::Definition;
use crate::platform::packages::{Manager, Refresh};
use crate::result::Error;

pub(crate) const STATES: &[Definition] = &[
    define!("pkgrepo.absent", "Removes a repository of packages.", absent::Absent::parse),
    define!(
        "pkgrepo.managed",
        "Sets up a repository of packages, with its key.",
        managed::Managed::parse
    ),
];

/// `done` is what has been changed before, and stays so if this fails.
async fn refresh(manager: &mut Manager<'_>, done: &str) -> Result<(), Error> {
    match manager.refresh(Refresh::Once).await {
        Err(Error::Failed(reason)) => Err(Error::Failed(format!("{done}, but push {reason}"))),
        other => other.map(drop),
    }
}
