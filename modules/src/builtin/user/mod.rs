//! `user.*`

mod absent;
pub(super) mod functions;
mod present;

use super::define;
use crate::plan::{Claim, Definition};

pub(super) const STATES: &[Definition] = &[
    define!("user.absent", "Removes a user.", absent::Absent::parse),
    define!(
        "user.present",
        "Keeps a user there, with its groups, home and password.",
        present::Present::parse
    ),
];

/// The tools lock the account files, so no two states of users or groups may run at once.
pub(super) fn account_claims() -> Vec<Claim> {
    ["/etc/passwd", "/etc/group", "/etc/shadow"].map(|path| Claim::Writes(path.into())).into()
}
