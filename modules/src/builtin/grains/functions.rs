//! The functions that change grains. Those that read them are the compiler's.

use push_value::{Map, Value, map};

use super::store::store_grain;
use crate::args::{Arguments, Function};
use crate::builtin::file::functions::change::apply_state;
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("grains.append(key, val)", "Adds a value to a static list grain.", |a| {
        like_state(a, "grains.list_present")
    }),
    Function::new("grains.delkey(key, force)", "Removes a static grain.", |a| delete(a, true)),
    Function::new(
        "grains.delval(key, destructive, force)",
        "Empties a static grain.",
        |arguments| {
            let entirely = arguments.is_set("destructive", "Remove the key too.");
            delete(arguments, entirely)
        },
    ),
    Function::new("grains.remove(key, val)", "Takes a value out of a static list grain.", |a| {
        like_state(a, "grains.list_absent")
    }),
    Function::new(
        "grains.set(key, val, force)",
        "Stores a static grain, or a key below one.",
        |arguments| {
            let values = map! { "value" => value(arguments), "force" => force(arguments) };
            reporting(arguments, "grains.present", values)
        },
    ),
    Function::new("grains.setval(key, val)", "Stores a static grain.", |arguments| {
        let key = key(arguments);
        store(map! { key => value(arguments) })
    }),
    Function::new("grains.setvals(grains)", "Stores several static grains.", |a| {
        store(a.map("grains", "The grains."))
    }),
];

fn key(arguments: &mut Arguments) -> String {
    arguments.required("key", "The grain.")
}

fn value(arguments: &mut Arguments) -> Value {
    arguments.nullable("val", "The value.").cloned().unwrap_or("".into())
}

fn force(arguments: &mut Arguments) -> bool {
    arguments.is_set("force", "Do it to a list or a mapping too.")
}

fn store(grains: Map) -> Action {
    Action::new(|host| async move {
        for (name, value) in &grains {
            store_grain(&host, &name.to_string(), Some(value.clone())).await?;
        }
        Ok(grains)
    })
}

fn delete(arguments: &mut Arguments, entirely: bool) -> Action {
    let values = map! { "destructive" => entirely, "force" => force(arguments) };
    reporting(arguments, "grains.absent", values)
}

fn reporting(arguments: &mut Arguments, state: &'static str, values: Map) -> Action {
    let key = key(arguments);
    Action::new(move |host| async move {
        let outcome = apply_state(&host, state, &key, values).await?;
        Ok(map! { "comment" => outcome.comment, "changes" => outcome.changes, "result" => true })
    })
}

/// Gives the whole grain as it is afterwards.
fn like_state(arguments: &mut Arguments, state: &'static str) -> Action {
    let (key, values) = (key(arguments), map! { "value" => value(arguments) });
    Action::new(move |host| async move {
        apply_state(&host, state, &key, values).await?;
        let grain = key.split(':').next().unwrap_or_default();
        Ok(map! { grain => host.grains().get(grain) })
    })
}
