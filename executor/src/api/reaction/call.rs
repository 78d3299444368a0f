//! From a reaction's arguments to a job. Salt has two styles: all keywords under `args`, or, as
//! before 2017.7, `arg` and `kwarg`, with a runner's keywords also standing on their own.

use itertools::Itertools;
use push_compiler::{Call, ReactionEntry};
use push_value::{Map, Value};

use crate::model::{Error, Job, salt_args};

/// What Salt's `local` client acts on, and push cannot.
const UNSUPPORTED: [&str; 6] = ["ret", "ret_config", "ret_kwargs", "jid", "delimiter", "names"];
const REQUISITES: [&str; 6] = ["require", "watch", "onchanges", "onfail", "prereq", "listen"];

/// Takes the arguments that it uses. Those that remain are the ones that Salt ignores too.
pub(super) fn job(function: &str, arguments: &mut Map) -> Result<Job, Error> {
    arguments
        .retain(|key, value| !value.is_null() && !matches!(key.as_str(), Some("name" | "order")));
    refuse_unsupported(arguments)?;
    match function.split_once('.') {
        Some(("local" | "cmd", function)) => on_hosts(function, arguments),
        Some(("runner", function)) => runner(function, arguments),
        _ => Err(Error::Argument(format!(
            "'{function}' is not supported: a reaction is runner.FUNCTION or local.FUNCTION"
        ))),
    }
}

/// Reactions start in this order, and none waits for another.
pub(super) fn order(entry: &ReactionEntry) -> i128 {
    match entry.arguments.get("order") {
        Some(Value::Int(order)) => *order,
        Some(Value::Str(word)) if word == "first" => i128::MIN,
        Some(Value::Str(word)) if word == "last" => i128::MAX,
        _ => i128::MAX - 1,
    }
}

fn refuse_unsupported(arguments: &Map) -> Result<(), Error> {
    let given = arguments.iter().filter(|(_, value)| value.is_truthy());
    for key in given.filter_map(|(key, _)| key.as_str()) {
        let stem = key.split_once('_').map_or(key, |(stem, _)| stem);
        if REQUISITES.contains(&stem) {
            return Err(Error::Argument(format!(
                "a reaction cannot have '{key}': put steps that depend on each other in an orchestration"
            )));
        } else if UNSUPPORTED.contains(&key) {
            return Err(Error::Argument(format!("'{key}' is not supported in a reaction")));
        }
    }
    Ok(())
}

fn on_hosts(function: &str, arguments: &mut Map) -> Result<Job, Error> {
    let missing = || Error::Argument(format!("local.{function} needs its argument 'tgt'"));
    let target = arguments.shift_remove("tgt").ok_or_else(missing)?;
    let matcher =
        arguments.shift_remove("tgt_type").or_else(|| arguments.shift_remove("expr_form"));
    let matcher = matcher.map_or("glob".into(), |matcher| matcher.to_string());
    let target = match target {
        Value::List(ids) if matcher == "list" => ids.iter().join(","),
        Value::List(words) if matcher == "compound" => words.iter().join(" "),
        Value::List(_) | Value::Map(_) => {
            let kind = target.kind();
            return Err(Error::Argument(format!(
                "with tgt_type {matcher}, 'tgt' cannot be {kind}"
            )));
        }
        text => text.to_string(),
    };
    // Every host is reached over SSH.
    arguments.shift_remove("ssh");

    let call = match arguments.shift_remove("args") {
        Some(args) => new_style(args)?,
        None => salt_args::with_keywords(old_style(arguments)?),
    };
    let mut job = Job::of_call(function, call)?;
    (job.target, job.target_type) = (target, Some(matcher));
    Ok(job)
}

fn runner(function: &str, arguments: &mut Map) -> Result<Job, Error> {
    let call = match arguments.shift_remove("args") {
        Some(args) => new_style(args)?,
        None => {
            let mut call = old_style(arguments)?;
            call.kwargs.extend(std::mem::take(arguments));
            call
        }
    };
    Job::of_runner(function, call)
}

fn new_style(args: Value) -> Result<Call, Error> {
    Ok(Call { args: Vec::new(), kwargs: keywords("args", args)? })
}

fn old_style(arguments: &mut Map) -> Result<Call, Error> {
    let args = match arguments.shift_remove("arg") {
        None => Vec::new(),
        Some(Value::List(items)) => items,
        Some(other) => {
            return Err(Error::Argument(format!("'arg' must be a list, not {}", other.kind())));
        }
    };
    let kwargs = arguments.shift_remove("kwarg").map(|kwarg| keywords("kwarg", kwarg));
    Ok(Call { args, kwargs: kwargs.transpose()?.unwrap_or_default() })
}

/// A mapping, or a list of mappings.
fn keywords(name: &str, value: Value) -> Result<Map, Error> {
    let items = match value {
        Value::List(items) => items,
        other => vec![other],
    };
    let mapping = |item| match item {
        Value::Map(map) => Ok(map),
        other => Err(Error::Argument(format!(
            "'{name}' takes keywords, as '- key: value', not {}",
            other.kind()
        ))),
    };
    items.into_iter().map(mapping).flatten_ok().collect()
}
