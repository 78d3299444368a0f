//! `environ.*`

use push_value::{Map, Value};

use crate::args::{Arguments, Function};
use crate::facts::observing;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "environ.get(key, default)",
        "An environment variable of the login on the host.",
        |arguments| {
            let (key, default) = (key(arguments), default(arguments));
            observing(move |facts| {
                Ok(facts.environment()?.swap_remove(&*key).unwrap_or(default.clone()))
            })
        },
    ),
    Function::new("environ.has_value(key, value)", "Whether a variable is set.", |arguments| {
        let (key, wanted) =
            (key(arguments), arguments.value("value", "The value that it must have.").cloned());
        observing(move |facts| {
            let found = facts.environment()?.swap_remove(&*key);
            Ok(found.is_some() && (wanted.is_none() || found == wanted))
        })
    }),
    Function::new("environ.item(keys, default)", "Some variables, by name.", |arguments| {
        let (keys, default) = (arguments.list("keys", "Their names."), default(arguments));
        observing(move |facts| {
            let all = facts.environment()?;
            Ok(Map::from_iter(
                keys.iter().map(|key| (key, all.get(&**key).unwrap_or(&default).clone())),
            ))
        })
    }),
    Function::new("environ.items()", "Every variable.", |_| observing(|facts| facts.environment())),
];

fn key(arguments: &mut Arguments) -> String {
    arguments.required("key", "The variable's name.")
}

fn default(arguments: &mut Arguments) -> Value {
    let given = arguments
        .nullable("default", "What to give for one that is not set. By default empty text.");
    given.cloned().unwrap_or("".into())
}
