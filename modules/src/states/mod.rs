//! The registry of state functions.

mod accounts;
mod alternatives;
pub(crate) mod cmd;
pub(crate) mod custom;
mod debconf;
mod environ;
pub(crate) mod file;
mod grains;
mod ini;
mod module;
mod pillar_check;
mod pkg;
mod pkgrepo;
mod service;
mod system;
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
    alternatives::FUNCTIONS,
    cmd::FUNCTIONS,
    debconf::FUNCTIONS,
    environ::FUNCTIONS,
    file::FUNCTIONS,
    file::text::FUNCTIONS,
    grains::FUNCTIONS,
    ini::FUNCTIONS,
    module::FUNCTIONS,
    pkg::FUNCTIONS,
    pkgrepo::FUNCTIONS,
    service::FUNCTIONS,
    system::FUNCTIONS,
    test::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Definition> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Definition> {
    all().find(|definition| definition.name == name)
}
