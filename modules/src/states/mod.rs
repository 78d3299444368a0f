//! The registry of state functions.

mod accounts;
mod alias;
mod alternatives;
mod archive;
pub(crate) mod cmd;
mod cron;
pub(crate) mod custom;
mod debconf;
mod environ;
mod event;
pub(crate) mod file;
mod git;
mod grains;
pub(crate) mod host;
mod ini;
mod iptables;
mod module;
mod mount;
mod pillar_check;
pub(crate) mod pkg;
mod pkgrepo;
mod python;
mod service;
pub(crate) mod settings;
pub(crate) mod sql;
pub(crate) mod ssh;
pub(crate) mod step;
mod system;
mod test;
mod wait_for_event;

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
    alias::FUNCTIONS,
    alternatives::FUNCTIONS,
    archive::FUNCTIONS,
    cmd::FUNCTIONS,
    cron::FUNCTIONS,
    debconf::FUNCTIONS,
    environ::FUNCTIONS,
    event::FUNCTIONS,
    file::FUNCTIONS,
    file::text::FUNCTIONS,
    git::FUNCTIONS,
    grains::FUNCTIONS,
    host::FUNCTIONS,
    ini::FUNCTIONS,
    iptables::FUNCTIONS,
    module::FUNCTIONS,
    mount::FUNCTIONS,
    pkg::FUNCTIONS,
    pkgrepo::FUNCTIONS,
    python::FUNCTIONS,
    service::FUNCTIONS,
    settings::FUNCTIONS,
    sql::mysql::FUNCTIONS,
    sql::postgres::FUNCTIONS,
    ssh::FUNCTIONS,
    step::FUNCTIONS,
    system::FUNCTIONS,
    test::FUNCTIONS,
    wait_for_event::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Definition> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Definition> {
    all().find(|definition| definition.name == name)
}
