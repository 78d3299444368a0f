//! Jinja's filters, and those that Salt adds or puts in their place.

mod data;
pub(crate) mod digests;
mod html;
mod iterators;
pub(crate) mod network;
mod numbers;
mod patterns;
mod pretty;
pub(crate) mod random;
mod sequences;
mod serializing;
mod sets;
mod text;
mod xml;

use crate::python::{Builtin, Result, misspelt};
pub(super) use patterns::matches_regex;

const TABLES: &[&[(&str, Builtin)]] = &[
    text::FILTERS,
    sequences::FILTERS,
    serializing::FILTERS,
    data::FILTERS,
    numbers::FILTERS,
    patterns::FILTERS,
    sets::FILTERS,
    iterators::FILTERS,
    html::FILTERS,
    digests::FILTERS,
    network::FILTERS,
    random::FILTERS,
];

/// The execution function behind a filter that looks at the host.
pub(super) fn on_host(filter: &str) -> Option<&'static str> {
    Some(match filter {
        "which" => "cmd.which",
        "file_hashsum" => "file.get_hash",
        "get_uid" => "file.user_to_uid",
        "http_query" => "http.query",
        _ => return None,
    })
}

pub(super) fn all() -> impl Iterator<Item = (&'static str, Builtin)> {
    TABLES.iter().copied().flatten().copied()
}

pub(super) fn find(name: &str) -> Result<(&'static str, Builtin)> {
    let unknown =
        || misspelt(format!("there is no filter '{name}'"), name, all().map(|(name, _)| name));
    all().find(|(known, _)| *known == name).ok_or_else(unknown)
}
