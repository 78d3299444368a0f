//! `test.*`

use super::{Action, Function};

pub(super) const FUNCTIONS: &[Function] = &[Function::new(
    "test.ping()",
    "True, from a host that has answered the login.",
    |_| Action::local(|_| Ok(true)),
)];
