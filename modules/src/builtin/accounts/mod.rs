//! States for users and groups.

pub(crate) mod functions;
mod group;
mod user;

use super::define;
use crate::args::Arguments;
use crate::plan::{Claim, Definition};

pub(crate) const STATES: &[Definition] = &[
    define!("group.absent", "Removes a group.", group::Absent::parse),
    define!(
        "group.present",
        "Keeps a group there, with its id and members.",
        group::Present::parse
    ),
    define!("user.absent", "Removes a user.", user::Absent::parse),
    define!(
        "user.present",
        "Keeps a user there, with its groups, home and password.",
        user::Present::parse
    ),
];

/// The tools lock the account files, so no two of these states may run at once.
fn account_claims() -> Vec<Claim> {
    ["/etc/passwd", "/etc/group", "/etc/shadow"].map(|path| Claim::Writes(path.into())).into()
}

/// Formulas write an empty text for an id that their pillar leaves open.
fn id(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Option<u32> {
    let read = |value: &push_value::Value| match value.to_string().as_str() {
        "" => Some(None),
        digits => digits.parse().ok().map(Some),
    };
    arguments.typed(name, about, "a whole number", read)?
}
