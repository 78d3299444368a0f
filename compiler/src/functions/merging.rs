//! Salt's ways of merging dicts. Which of them change or share their arguments is part of the
//! contract, as trees rely on it.

use super::lookup::extended;
use crate::python::{
    Argument, Arguments, Dict, Python, Result, Value, deep_copy, fail, limits, list,
};

fn as_dict(value: &Value) -> Result<&Dict> {
    value.as_dict().ok_or_else(|| value.unexpected("a dict to merge"))
}

/// Merges `changes` into `target` at every depth, and gives `target` back.
pub(super) fn update(target: Value, changes: &Value, merge_lists: bool) -> Result {
    let dict = as_dict(&target)?;
    for (key, new) in as_dict(changes)?.pairs()? {
        let merged = match dict.get(&key)? {
            Some(old) if old.as_dict().is_some() && new.as_dict().is_some() => {
                limits::nested(|| update(old, &new, merge_lists))?
            }
            Some(old) if merge_lists && old.as_list().is_some() && new.as_list().is_some() => {
                extended(&old, &new)?
            }
            _ => new,
        };
        dict.insert(key, merged)?;
    }
    Ok(target)
}

pub(super) fn merge(first: &Value, second: &Value, strategy: &str, merge_lists: bool) -> Result {
    match strategy {
        "list" => {
            let pairs = as_dict(first)?.pairs()?.into_iter().map(|(key, value)| {
                match as_dict(second)?.get(&key)? {
                    Some(other) => Ok((key, list([value, other])?)),
                    None => Ok((key, value)),
                }
            });
            return Dict::of(pairs.collect::<Result<Vec<_>>>()?);
        }
        "overwrite" => {
            for (key, value) in as_dict(second)?.pairs()? {
                if as_dict(first)?.get(&key)?.is_some() {
                    as_dict(first)?.insert(key, value)?;
                }
            }
        }
        "aggregate" => {
            return Err(fail(
                "the strategy 'aggregate' is not supported: try 'recurse' with merge_lists",
            ));
        }
        _ => {}
    }
    let is_known = ["smart", "recurse", "overwrite"].contains(&strategy);
    update(deep_copy(first)?, second, merge_lists && is_known)
}

fn strategy<'a>(strategy: &'a Argument, renderer: &Argument) -> Result<&'a str> {
    // An explicit None is a strategy that Salt does not know.
    let strategy = strategy.str_or(if strategy.passed().is_some() { "none" } else { "smart" })?;
    Ok(if strategy == "smart" && renderer.str_or("")?.contains("yamlex") {
        "aggregate"
    } else {
        strategy
    })
}

pub(super) fn slsutil_update(call: Arguments) -> Result {
    let [target, changes, recursive, merge_lists] =
        call.bind(["dest", "upd", "recursive_update", "merge_lists"])?;
    if recursive.flag_or(true)? {
        return update(target.or(()), changes.value()?, merge_lists.flag()?);
    }
    for (key, value) in changes.dict()?.pairs()? {
        target.dict()?.insert(key, value)?;
    }
    target.value().cloned()
}

pub(super) fn slsutil_merge(call: Arguments) -> Result {
    let [first, second, how, renderer, merge_lists] =
        call.bind(["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
    merge(first.value()?, second.value()?, strategy(&how, &renderer)?, merge_lists.flag()?)
}

pub(super) fn slsutil_merge_all(call: Arguments) -> Result {
    let [dicts, how, renderer, merge_lists] =
        call.bind(["lst", "strategy", "renderer", "merge_lists"])?;
    let (strategy, merge_lists) = (strategy(&how, &renderer)?, merge_lists.flag()?);
    dicts
        .items()?
        .iter()
        .try_fold(Dict::empty(), |merged, next| merge(&merged, next, strategy, merge_lists))
}

fn none_as_empty(value: &Value, convert_none: &Argument) -> Result {
    Ok(if value.is_none() && convert_none.flag_or(true)? { Dict::empty() } else { value.clone() })
}

/// The dict that a `defaults.*` function is to change.
fn target(dest: &Argument, in_place: &Argument, convert_none: &Argument) -> Result {
    if in_place.flag_or(true)? {
        return dest.value().cloned();
    }
    deep_copy(&none_as_empty(dest.value()?, convert_none)?)
}

pub(super) fn defaults_merge(call: Arguments) -> Result {
    let [dest, src, merge_lists, in_place, convert_none] =
        call.bind(["dest", "src", "merge_lists", "in_place", "convert_none"])?;
    let changes = none_as_empty(src.value()?, &convert_none)?;
    update(target(&dest, &in_place, &convert_none)?, &changes, merge_lists.flag()?)
}

pub(super) fn defaults_update(call: Arguments) -> Result {
    let [dest, defaults, merge_lists, in_place, convert_none] =
        call.bind(["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
    let (nodes, defaults) = (
        target(&dest, &in_place, &convert_none)?,
        none_as_empty(defaults.value()?, &convert_none)?,
    );
    for (name, own) in as_dict(&nodes)?.pairs()? {
        let merged = update(
            deep_copy(&defaults)?,
            &none_as_empty(&own, &convert_none)?,
            merge_lists.flag_or(true)?,
        )?;
        as_dict(&nodes)?.insert(name, merged)?;
    }
    Ok(nodes)
}
