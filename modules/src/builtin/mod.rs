//! The states and execution functions that push has built in, by Salt's module.

mod acl;
mod alias;
pub(crate) mod alternatives;
mod apache;
pub(crate) mod archive;
mod blockdev;
pub(crate) mod cmd;
pub(crate) mod cp;
pub(crate) mod cron;
mod debconf;
pub(crate) mod dns;
pub(crate) mod effects;
pub(crate) mod environ;
pub(crate) mod event;
pub(crate) mod file;
mod git;
pub(crate) mod grains;
mod group;
pub(crate) mod host;
pub(crate) mod http;
mod ini;
mod iptables;
mod logrotate;
pub(crate) mod mine;
mod module;
mod mount;
pub(crate) mod network;
mod pillar_check;
pub(crate) mod pkg;
mod pkgrepo;
mod python;
pub(crate) mod saltutil;
pub(crate) mod service;
pub(crate) mod settings;
mod shell;
pub(crate) mod sql;
pub(crate) mod ssh;
pub(crate) mod status;
pub(crate) mod step;
pub(crate) mod sys;
pub(crate) mod system;
pub(crate) mod test;
pub(crate) mod triggers;
mod user;
mod wait_for_event;

use crate::args::Function;
use crate::plan::Definition;

/// `define!("file.absent", "Removes a path.", Absent::parse)` is one entry of a module's `STATES`.
macro_rules! define {
    ($name:literal, $summary:literal, $parse:expr) => {
        $crate::plan::Definition {
            name: $name,
            summary: $summary,
            parse: |arguments| Box::new($parse(arguments)),
        }
    };
}
use define;

static STATES: &[&[Definition]] = &[
    acl::STATES,
    alias::STATES,
    alternatives::STATES,
    apache::STATES,
    archive::STATES,
    blockdev::STATES,
    cmd::STATES,
    cron::STATES,
    debconf::STATES,
    environ::STATES,
    event::STATES,
    file::STATES,
    file::text::STATES,
    git::STATES,
    grains::STATES,
    group::STATES,
    host::STATES,
    http::STATES,
    ini::STATES,
    iptables::STATES,
    logrotate::STATES,
    module::STATES,
    mount::STATES,
    pkg::STATES,
    pkgrepo::STATES,
    python::STATES,
    service::STATES,
    settings::STATES,
    sql::mysql::STATES,
    sql::postgres::STATES,
    ssh::STATES,
    step::STATES,
    system::STATES,
    test::STATES,
    user::STATES,
    wait_for_event::STATES,
];

static FUNCTIONS: &[&[Function]] = &[
    alternatives::functions::FUNCTIONS,
    archive::functions::FUNCTIONS,
    cmd::functions::FUNCTIONS,
    cp::FUNCTIONS,
    dns::FUNCTIONS,
    environ::functions::FUNCTIONS,
    event::functions::FUNCTIONS,
    file::functions::backups::FUNCTIONS,
    file::functions::change::FUNCTIONS,
    file::functions::find::FUNCTIONS,
    file::functions::hash::FUNCTIONS,
    file::functions::read::FUNCTIONS,
    grains::functions::FUNCTIONS,
    group::FUNCTIONS,
    host::FUNCTIONS,
    http::FUNCTIONS,
    mine::FUNCTIONS,
    network::FUNCTIONS,
    pkg::functions::FUNCTIONS,
    pkg::state_functions::FUNCTIONS,
    saltutil::FUNCTIONS,
    service::functions::FUNCTIONS,
    settings::FUNCTIONS,
    sql::postgres::FUNCTIONS,
    ssh::FUNCTIONS,
    ssh::functions::FUNCTIONS,
    status::FUNCTIONS,
    sys::FUNCTIONS,
    system::functions::FUNCTIONS,
    test::functions::FUNCTIONS,
    triggers::FUNCTIONS,
    user::functions::FUNCTIONS,
];

pub(crate) fn states() -> impl Iterator<Item = &'static Definition> {
    STATES.iter().copied().flatten()
}

/// Those that need a host. The others are the compiler's.
pub(crate) fn functions() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.iter().copied().flatten()
}

pub(crate) fn find_state(name: &str) -> Option<&'static Definition> {
    states().find(|definition| definition.name == name)
}
