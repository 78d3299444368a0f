//! Salt's filters that treat lists as sets, or compare them.

use crate::python::{
    Argument, Arguments, Builtin, Dict, Python, Result, Shape, Value, View, contains, equal,
};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("unique", |call| call.only().and_then(|value| shape(&[&value]).of_unique(value.items()?))),
    ("union", |call| combine(call, |a, b| Ok([a.items()?, b.items()?].concat()))),
    ("intersect", |call| combine(call, |a, b| pick(a, b, true))),
    ("difference", |call| combine(call, |a, b| pick(a, b, false))),
    ("symmetric_difference", |call| {
        combine(call, |a, b| Ok([pick(a, b, false)?, pick(b, a, false)?].concat()))
    }),
    ("compare_lists", compare_lists),
    ("compare_dicts", compare_dicts),
    ("substring_in_list", substring_in_list),
    ("exactly_n_true", exactly_n_true),
    ("exactly_one_true", exactly_n_true),
];

/// Salt gives a set for strings and tuples, and otherwise a list.
fn shape(values: &[&Argument]) -> Shape {
    let is_immutable = |value: &&Argument| match value.or(()).view() {
        View::List(items) => items.shape().is_tuple(),
        other => matches!(other, View::Str(_)),
    };
    if values.iter().all(is_immutable) { Shape::Set } else { Shape::List }
}

fn combine(call: Arguments, combine: fn(&Argument, &Argument) -> Result<Vec<Value>>) -> Result {
    let [left, right] = call.bind(["lst1", "lst2"])?;
    shape(&[&left, &right]).of_unique(combine(&left, &right)?)
}

/// The items of `from` that are, or are not, in `other`.
fn pick(from: &Argument, other: &Argument, inside: bool) -> Result<Vec<Value>> {
    let mut picked = Vec::new();
    for item in from.items()? {
        picked.extend((contains(other.value()?, &item)? == inside).then_some(item));
    }
    Ok(picked)
}

fn compare_lists(call: Arguments) -> Result {
    let [old, new] = call.bind(["old", "new"])?;
    let sides = [("new", pick(&new, &old, false)?), ("old", pick(&old, &new, false)?)];
    Dict::of(
        sides
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(side, items)| (side, Shape::List.of(items))),
    )
}

fn compare_dicts(call: Arguments) -> Result {
    let [old, new] = call.bind(["old", "new"])?;
    let mut changes = Vec::new();
    for key in [old.items()?, pick(&new, &old, false)?].concat() {
        let sides = match (old.dict()?.get(&key)?, new.dict()?.get(&key)?) {
            (Some(old), Some(new)) if equal(&old, &new)? => continue,
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, new) => [("old", old.unwrap_or("".into())), ("new", new.unwrap_or_default())],
        };
        changes.push((key, Dict::of(sides)?));
    }
    Dict::of(changes)
}

fn substring_in_list(call: Arguments) -> Result {
    let [wanted, items] = call.bind(["string_to_search_for", "list_to_search"])?;
    for item in items.items()? {
        if contains(&item, wanted.value()?)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn exactly_n_true(call: Arguments) -> Result {
    let [items, amount] = call.bind(["iterable", "amount"])?;
    let count =
        items.items()?.iter().map(|item| item.truth().map(usize::from)).sum::<Result<usize>>()?;
    Ok((count == amount.size_or(1)?).into())
}
