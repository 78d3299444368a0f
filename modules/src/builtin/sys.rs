//! `sys.*`, which scripts call to find out what they can use.

use itertools::Itertools;
use push_value::{Value, fnmatch};

use crate::args::{Arguments, Function};
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "sys.list_functions(*args)",
        "The names of the execution functions.",
        |arguments| listing(arguments, |name| name),
    ),
    Function::new("sys.list_modules(*args)", "The names of their modules.", |arguments| {
        listing(arguments, module_of)
    }),
];

fn module_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn listing(arguments: &mut Arguments, part: fn(&str) -> &str) -> Action {
    let wanted = arguments.list("args", "Only these modules, or what these globs match.");
    let is_wanted = move |name: &&str| {
        wanted.is_empty() || wanted.iter().any(|it| it == module_of(name) || fnmatch(it, name))
    };
    Action::local(move |host| {
        let names = host.resolver().function_names().into_iter().map(part);
        Ok(names.filter(is_wanted).sorted().dedup().collect::<Value>())
    })
}
