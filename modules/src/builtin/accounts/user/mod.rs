mod absent;
mod password;
mod present;
mod profile;

pub(super) use absent::Absent;
pub(super) use present::Present;

use crate::facts::{Facts, Stop, User};

/// A state's name is never taken for an id.
fn named<'f>(facts: &'f Facts, name: &str) -> Result<Option<&'f User>, Stop> {
    Ok(facts.user(name)?.filter(|user| user.name == name))
}
