//! States for what lives in a database server. Names and values reach the server quoted, on the
//! client's standard input.

mod client;
pub(crate) mod mysql;
mod object;
pub(crate) mod postgres;

use crate::args::Arguments;
use crate::host::Host;

/// Formulas write an empty text for what their pillar leaves open.
fn given(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Option<String> {
    arguments.text(name, about).filter(|text| !text.is_empty())
}

/// What a state says, or else a setting such as `postgres.host`.
fn or_setting(own: &Option<String>, host: &Host, setting: &str) -> Option<String> {
    let configured = || Some(host.option(setting)?.to_string()).filter(|text| !text.is_empty());
    own.clone().or_else(configured)
}
