//! The registry of state functions.

mod accounts;
mod cmd;
pub(crate) mod file;
mod ini;
mod pkg;
mod service;
mod test;

use crate::state::Definition;

/// `define!("file.absent", "Removes a path.", Absent::parse)` is one entry of a module's `FUNCTIONS`.
macro_rules! define {
    ($name:literal, $summary:literal, $parse:expr) => {
        $crate::state::Definition {
            name: $name,
            summary: $summary,
            parse: |arguments| Box::new($parse(arguments)),
        }
    };
}
use define;

static MODULES: &[&[Definition]] = &[
    accounts::FUNCTIONS,
    cmd::FUNCTIONS,
    file::FUNCTIONS,
    pkg::FUNCTIONS,
    service::FUNCTIONS,
    file::text::FUNCTIONS,
    ini::FUNCTIONS,
    test::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Definition> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Definition> {
    all().find(|definition| definition.name == name)
}
