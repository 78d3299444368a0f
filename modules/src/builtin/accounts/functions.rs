//! Looking up users and groups.

use itertools::Itertools;
use push_transport::Script;
use push_value::{Map, Value};

use crate::args::{Arguments, Function};
use crate::builtin::shell::{LIBRARY, output};
use crate::facts::{Facts, Group, Stop, observing};
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "file.group_to_gid(group)",
        "A group's number; empty text if there is no such group.",
        |arguments| {
            let name = arguments.required("group", "The group.");
            observing(move |facts| {
                Ok(facts.group(&name)?.map_or(Value::from(""), |group| group.gid.into()))
            })
        },
    ),
    Function::new(
        "file.user_to_uid(user)",
        "A user's number; empty text if there is no such user.",
        |arguments| {
            let name = arguments.required("user", "The user.");
            observing(move |facts| {
                Ok(facts.user(&name)?.map_or(Value::from(""), |user| user.uid.into()))
            })
        },
    ),
    Function::new("group.getent()", "What `group.info` gives, for every group.", |_| {
        observing(|facts| Ok(Value::from_iter(facts.all_groups()?.iter().map(Group::info))))
    }),
    Function::new(
        "group.info(name)",
        "A group's `gid` and `members`; empty if there is no such group.",
        |arguments| {
            let name = arguments.required("name", "The group.");
            observing(move |facts| Ok(facts.group(&name)?.map(Group::info).unwrap_or_default()))
        },
    ),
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
        Action::asking(Script::call(&LIBRARY, "functions_users"), |reply| {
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

fn info(facts: &Facts, name: &str) -> Result<Map, Stop> {
    let (user, groups) = Stop::both(facts.user(name), facts.all_groups())?;
    Ok(user.map(|user| user.info(groups)).unwrap_or_default())
}
