//! Looking up users.

use itertools::Itertools;
use push_transport::{Library, Script};
use push_value::{Map, Value};

use crate::args::{Arguments, Function};
use crate::builtin::shell::output;
use crate::facts::{Facts, PlanError, observing};
use crate::host::Action;

static USERS: Library = Library::new("users", include_str!("users.sh"));

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "user.info(name)",
        "A user's `uid`, `gid`, `groups`, `home`, `shell` and full name; empty if there is no such user.",
        |arguments| {
            let name = user_name(arguments);
            observing(move |facts| info(facts, &name))
        },
    ),
    Function::new("user.list_groups(name)", "The groups that a user is in.", |arguments| {
        let name = user_name(arguments);
        observing(move |facts| {
            Ok(info(facts, &name)?.swap_remove("groups").unwrap_or(Value::List(Vec::new())))
        })
    }),
    Function::new("user.list_users()", "The names of all users.", |_| {
        Action::asking(Script::call(&USERS, "list_users"), |reply| {
            Ok(Value::from_iter(output(&reply)?.lines().sorted()))
        })
    }),
    Function::new("user.primary_group(name)", "The name of a user's primary group.", |arguments| {
        Action::asking(Script::program("id").args(["-gn", "--", &user_name(arguments)]), |reply| {
            output(&reply)
        })
    }),
];

fn user_name(arguments: &mut Arguments) -> String {
    arguments.required("name", "The user.")
}

fn info(facts: &Facts, name: &str) -> Result<Map, PlanError> {
    let (user, groups) = PlanError::both(facts.user(name), facts.all_groups())?;
    Ok(user.map(|user| user.info(groups)).unwrap_or_default())
}
