//! `sys.*`, which scripts call to find out what they can use.

use itertools::Itertools;
use push_compiler::glob_match;
use push_value::Value;

use super::{Action, Function, names};
use crate::state::Arguments;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new(
        "sys.list_functions(*args)",
        "The names of the execution functions.",
        |arguments| listing(arguments, names()),
    ),
    Function::new("sys.list_modules(*args)", "The names of their modules.", |arguments| {
        listing(arguments, names().map(module_of))
    }),
];

fn module_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn listing(arguments: &mut Arguments, names: impl Iterator<Item = &'static str>) -> Action {
    let wanted = arguments.list("args", "Only these modules, or what these globs match.");
    let is_wanted = |name: &&str| {
        wanted.is_empty() || wanted.iter().any(|it| it == module_of(name) || glob_match(it, name))
    };
    let listing: Value = names.filter(is_wanted).sorted().dedup().collect();
    Action::local(|_| Ok(listing))
}
