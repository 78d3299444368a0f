//! Jinja's filters on sequences.

use std::cmp::Ordering;

use crate::jinja::predicates;
use crate::python::{
    Argument, Arguments, Builtin, Operator, Python, Result, Shape, Undefined, Value, View, equal,
    fail, item, limits, list, order, sort_by_key, strings, tuple,
};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("length", length),
    ("count", length),
    ("list", |call| Ok(Shape::List.of(call.only()?.items()?))),
    ("first", |call| end(call, 0)),
    ("last", |call| end(call, -1)),
    ("reverse", reverse),
    ("join", join),
    ("sum", sum),
    ("min", |call| extreme(call, Ordering::Less)),
    ("max", |call| extreme(call, Ordering::Greater)),
    ("sort", sort),
    ("sorted_ignorecase", |call| {
        list(sort_by_key(call.only()?.items()?, false, |it| Ok(fold_case(it, false)))?)
    }),
    ("dictsort", sort_dict),
    ("items", items),
    ("groupby", group_by),
    ("batch", batch),
    ("slice", slice),
    ("map", map),
    ("select", |call| select(call, None, true)),
    ("reject", |call| select(call, None, false)),
    ("selectattr", |call| select(call, Some("attribute"), true)),
    ("rejectattr", |call| select(call, Some("attribute"), false)),
];

fn length(call: Arguments) -> Result {
    let value = call.only()?;
    Ok(Value::from(match value.value()?.defined()?.view() {
        View::Str(text) => text.chars().count(),
        View::Bytes(bytes) => bytes.len(),
        View::List(items) => items.len(),
        View::Dict(dict) => dict.len()?,
        View::Undefined => 0,
        _ => return Err(value.unexpected("a list, a dict or a string")),
    }))
}

fn end(call: Arguments, index: i128) -> Result {
    let (name, value) = (call.function, call.only()?);
    let found = match value.value()?.view() {
        View::List(items) => items.at(index),
        _ if index == 0 => value.items()?.into_iter().next(),
        _ => value.items()?.pop(),
    };
    Ok(found.unwrap_or_else(|| Undefined::because(format!("an empty sequence has no {name} item"))))
}

fn reverse(call: Arguments) -> Result {
    let value = call.only()?;
    Ok(match value.value()?.view() {
        View::Str(text) => text.chars().rev().collect::<String>().into(),
        _ => Shape::List.of(value.items()?.into_iter().rev().collect()),
    })
}

/// Follows a path such as `address.0.port`.
fn follow(start: &Value, path: &Value, default: Option<&Value>) -> Result {
    let Some(path) = path.as_str() else {
        return if path.is_none() { Ok(start.clone()) } else { item(start, path) };
    };
    path.split('.').try_fold(start.clone(), |owner, step| {
        let found = item(&owner, &step.parse::<u64>().map_or_else(|_| step.into(), Value::from))?;
        Ok(default.filter(|it| found.is_missing() && !it.is_none()).cloned().unwrap_or(found))
    })
}

fn attributes(value: &Argument, path: &Argument) -> Result<Vec<Value>> {
    value.items()?.iter().map(|it| follow(it, &path.or(()), None)).collect()
}

fn fold_case(value: &Value, case_sensitive: bool) -> Value {
    match value.as_str() {
        Some(text) if !case_sensitive => text.to_lowercase().into(),
        _ => value.clone(),
    }
}

fn join(call: Arguments) -> Result {
    let [value, separator, path] = call.bind(["value", "d", "attribute"])?;
    let (items, separator) = (attributes(&value, &path)?, separator.or(""));
    strings::join(items.iter().map(Python::text), &separator.text()?).map(Value::from)
}

fn sum(call: Arguments) -> Result {
    let [value, path, start] = call.bind(["value", "attribute", "start"])?;
    attributes(&value, &path)?.iter().try_fold(start.or(0), |sum, item| {
        limits::spend(sum.as_str().map_or(0, str::len))?;
        Operator::Add.apply(&sum, item)
    })
}

fn extreme(call: Arguments, wanted: Ordering) -> Result {
    let name = call.function;
    let mut items = call.only()?.items()?.into_iter();
    let first = items.next().ok_or_else(|| fail(format!("an empty sequence has no {name}")))?;
    items.try_fold(first, |best, item| Ok(if order(&item, &best)? == wanted { item } else { best }))
}

fn sort(call: Arguments) -> Result {
    let [value, reverse, case_sensitive, paths] =
        call.bind(["value", "reverse", "case_sensitive", "attribute"])?;
    let (case_sensitive, paths) = (case_sensitive.flag()?, paths.or(()));
    let paths = paths
        .as_str()
        .map_or_else(|| vec![paths.clone()], |text| text.split(',').map(Value::from).collect());
    list(sort_by_key(value.items()?, reverse.flag()?, |item| {
        let keys =
            paths.iter().map(|path| Ok(fold_case(&follow(item, path, None)?, case_sensitive)));
        keys.collect::<Result<Vec<_>>>().map(tuple)
    })?)
}

fn sort_dict(call: Arguments) -> Result {
    let [value, case_sensitive, by, reverse] =
        call.bind(["value", "case_sensitive", "by", "reverse"])?;
    let by_value = match by.str_or("key")? {
        by @ ("key" | "value") => by == "value",
        _ => return Err(fail("dictsort sorts by 'key' or by 'value'")),
    };
    let pairs = sort_by_key(value.dict()?.pairs()?, reverse.flag()?, |(key, value)| {
        Ok(fold_case(if by_value { value } else { key }, case_sensitive.flag()?))
    })?;
    list(pairs.into_iter().map(|(key, value)| tuple([key, value])))
}

fn items(call: Arguments) -> Result {
    let value = call.only()?;
    let pairs = if value.value()?.is_missing() { Vec::new() } else { value.dict()?.pairs()? };
    Ok(Shape::Generator
        .of(limits::collect(pairs.into_iter().map(|(key, value)| tuple([key, value])))?))
}

fn group_by(call: Arguments) -> Result {
    let [value, path, default, case_sensitive] =
        call.bind(["value", "attribute", "default", "case_sensitive"])?;
    let label = |item: &Value| follow(item, path.value()?, default.passed());
    let key = |item: &Value| Ok(fold_case(&label(item)?, case_sensitive.flag()?));
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for item in sort_by_key(value.items()?, false, key)? {
        match groups.last_mut() {
            Some(group) if equal(&key(&group[0])?, &key(&item)?)? => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    let groups =
        groups.into_iter().map(|group| Ok(Shape::Group.of(vec![label(&group[0])?, list(group)?])));
    list(groups.collect::<Result<Vec<_>>>()?)
}

fn positive(count: &Argument) -> Result<usize> {
    Some(count.size()?)
        .filter(|count| *count > 0)
        .ok_or_else(|| fail("the count must be above zero"))
}

/// A list of `items`, filled up to `length` if there is something to fill it with.
fn filled(items: impl Iterator<Item = Value>, length: usize, filler: &Argument) -> Result {
    let filler = filler.given().map(|it| it.or(())).into_iter().cycle();
    list(items.chain(filler).take(length))
}

fn batch(call: Arguments) -> Result {
    let [value, size, filler] = call.bind(["value", "linecount", "fill_with"])?;
    let (items, size) = (value.items()?, positive(&size)?);
    let batches = items.chunks(size).map(|batch| filled(batch.iter().cloned(), size, &filler));
    Ok(Shape::Generator.of(batches.collect::<Result<_>>()?))
}

fn slice(call: Arguments) -> Result {
    let [value, count, filler] = call.bind(["value", "slices", "fill_with"])?;
    let (mut items, count) = (value.items()?.into_iter(), positive(&count)?);
    let (size, longer) = (items.len() / count, items.len() % count);
    limits::spend_on_items(4 * count)?;
    let slices = (0..count).map(|index| {
        filled(items.by_ref().take(size + usize::from(index < longer)), size + 1, &filler)
    });
    Ok(Shape::Generator.of(slices.collect::<Result<_>>()?))
}

/// Jinja's `map` and `select` take anything false for an empty sequence.
fn items_if_any(value: &Argument) -> Result<Vec<Value>> {
    if value.flag()? { value.items() } else { Ok(Vec::new()) }
}

/// Applies a filter or test to `item`, with the arguments that are left in `call`.
fn apply((function, run): (&str, Builtin), item: Value, call: &Arguments) -> Result {
    limits::spend(item.as_str().map_or(0, str::len))?;
    let positional = &[&[item], call.positional].concat();
    let result = limits::nested(|| {
        run(Arguments { function, positional, keywords: call.keywords.clone() })
    })?;
    limits::spend(result.as_str().map_or(0, str::len)).map(|()| result)
}

fn map(mut call: Arguments) -> Result {
    let [value] = call.take(["value"]);
    let items = items_if_any(&value)?.into_iter();
    let mapped: Result<_> = if call.positional.is_empty() {
        let [path, default] = call.bind(["attribute", "default"])?;
        items.map(|item| follow(&item, path.value()?, default.passed())).collect()
    } else {
        let [name] = call.take(["filter"]);
        let filter = super::find(name.str()?)?;
        items.map(|item| apply(filter, item, &call)).collect()
    };
    Ok(Shape::Generator.of(mapped?))
}

fn select(mut call: Arguments, path: Option<&'static str>, wanted: bool) -> Result {
    let [value] = call.take(["value"]);
    let path =
        path.map(|name| call.take([name])[0].value().cloned()).transpose()?.unwrap_or(().into());
    let [name] = call.take(["test"]);
    let test = name.given().map(|name| predicates::find(name.str()?)).transpose()?;
    let mut kept = Vec::new();
    for item in items_if_any(&value)? {
        let subject = follow(&item, &path, None)?;
        let verdict = match test {
            Some(test) => apply(test, subject, &call)?,
            None => subject,
        };
        kept.extend((verdict.truth()? == wanted).then_some(item));
    }
    Ok(Shape::Generator.of(kept))
}
