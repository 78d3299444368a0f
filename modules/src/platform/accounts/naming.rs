//! The names and ids that a new account may have.

use super::fits_field;
use crate::facts::PlanError;

/// From the ranges that BusyBox's own `adduser` uses.
pub(super) fn free_id(taken: &[u32], system: bool) -> Result<u32, PlanError> {
    let mut range = if system { 100..1000 } else { 1000..60_000 };
    range.find(|id| !taken.contains(id)).ok_or_else(|| PlanError::failed("no id is free"))
}

pub(super) fn check_id(id: u32, taken: &[u32], is_shared: bool) -> Result<(), PlanError> {
    if taken.contains(&id) && !is_shared {
        return Err(PlanError::failed(format!("the id {id} is taken")));
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<(), PlanError> {
    let is_odd = |letter: char| letter.is_whitespace() || ",/".contains(letter);
    let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
    if !fits_field(name)
        || name.contains(is_odd)
        || name.starts_with(['-', '+', '~', '#', '.'])
        || is_number
    {
        return Err(PlanError::failed(format!("{name:?} cannot be the name of an account")));
    }
    Ok(())
}
