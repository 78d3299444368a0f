//! The methods of Python's lists, tuples, sets and dicts.

use super::list::position;
use super::{
    Arguments, Builtin, Dict, Python, Result, Shape, Value, equal, fail, is_among, limits, repr,
    sort_by_key, tuple,
};

pub(super) const LIST: &[(&str, Builtin)] = &[
    ("append", append),
    ("extend", extend),
    ("pop", pop),
    ("insert", insert),
    ("remove", remove),
    ("index", index),
    ("count", count),
    ("sort", sort),
    ("reverse", |call| change(call, |items| items.reverse())),
    ("clear", |call| change(call, Vec::clear)),
    ("copy", |call| Ok(Shape::List.of(call.only()?.items()?))),
];

pub(super) const TUPLE: &[(&str, Builtin)] = &[("index", index), ("count", count)];

pub(super) const SET: &[(&str, Builtin)] = &[
    ("add", add),
    ("remove", remove),
    ("pop", pop),
    ("copy", |call| Ok(Shape::Set.of(call.only()?.items()?))),
];

pub(super) const DICT: &[(&str, Builtin)] = &[
    ("get", get),
    ("items", |call| view(call, "items", |key, value| tuple([key, value]))),
    ("keys", |call| view(call, "keys", |key, _| key)),
    ("values", |call| view(call, "values", |_, value| value)),
    ("update", update),
    ("setdefault", set_default),
    ("pop", pop_key),
    ("popitem", pop_item),
    ("copy", |call| call.only()?.dict()?.copy()),
    ("clear", |call| Ok(call.only()?.dict().map(Dict::clear)?.into())),
    ("fromkeys", from_keys),
];

fn change(call: Arguments, edit: fn(&mut Vec<Value>)) -> Result {
    let this = call.only()?;
    limits::spend(this.list()?.len())?;
    edit(&mut this.list()?.lock());
    Ok(().into())
}

fn append(call: Arguments) -> Result {
    let [this, item] = call.bind(["self", "item"])?;
    this.list()?.lock().push(item.value()?.clone());
    Ok(().into())
}

fn add(call: Arguments) -> Result {
    let [this, item] = call.clone().bind(["self", "item"])?;
    if is_among(item.value()?, this.list()?.iter())? {
        return Ok(().into());
    }
    append(call)
}

fn extend(call: Arguments) -> Result {
    let [this, items] = call.bind(["self", "items"])?;
    let items = items.items()?;
    this.list()?.lock().extend(items);
    Ok(().into())
}

fn insert(call: Arguments) -> Result {
    let [this, index, item] = call.bind(["self", "index", "item"])?;
    let (index, length) = (index.int()?, this.list()?.len());
    limits::spend(length)?;
    let index = position(index, length).unwrap_or(if index < 0 { 0 } else { length });
    this.list()?.lock().insert(index, item.value()?.clone());
    Ok(().into())
}

fn pop(call: Arguments) -> Result {
    let [this, index] = call.bind(["self", "index"])?;
    let (index, length) = (index.int_or(-1)?, this.list()?.len());
    let found = position(index, length)
        .ok_or_else(|| fail(format!("a list of {length} has no item {index} to pop")))?;
    limits::spend(length - found)?;
    Ok(this.list()?.lock().remove(found))
}

fn find(items: impl Iterator<Item = (usize, Value)>, wanted: &Value) -> Result<usize> {
    for (index, item) in items {
        if equal(&item, wanted)? {
            return Ok(index);
        }
    }
    Err(fail(format!("{} is not in the list", repr(wanted)?)))
}

fn remove(call: Arguments) -> Result {
    let [this, item] = call.bind(["self", "item"])?;
    let index = find(this.list()?.iter().enumerate(), item.value()?)?;
    this.list()?.lock().remove(index);
    Ok(().into())
}

fn index(call: Arguments) -> Result {
    let [this, item, start, stop] = call.bind(["self", "item", "start", "stop"])?;
    let range = super::strings::window(&start, &stop, this.list()?.len())?;
    let items = this.list()?.iter().enumerate().take(range.end).skip(range.start);
    find(items, item.value()?).map(Value::from)
}

fn count(call: Arguments) -> Result {
    let [this, item] = call.bind(["self", "item"])?;
    let matches = this.list()?.iter().map(|it| Ok(usize::from(equal(&it, item.value()?)?)));
    matches.sum::<Result<usize>>().map(Value::from)
}

fn sort(mut call: Arguments) -> Result {
    let reverse = call.keyword("reverse").flag()?;
    let this = call.only()?;
    let sorted = sort_by_key(this.items()?, reverse, |item| Ok(item.clone()))?;
    *this.list()?.lock() = sorted;
    Ok(().into())
}

fn get(call: Arguments) -> Result {
    let [this, key, default] = call.bind(["self", "key", "default"])?;
    Ok(this.dict()?.get(key.value()?)?.unwrap_or_else(|| default.or(())))
}

fn view(call: Arguments, name: &'static str, pick: fn(Value, Value) -> Value) -> Result {
    let pairs = call.only()?.dict()?.pairs()?.into_iter();
    let items = limits::collect(pairs.map(|(key, value)| pick(key, value)))?;
    Ok(Shape::DictView(name).of(items))
}

fn update(mut call: Arguments) -> Result {
    let [this] = call.take(["self"]);
    update_dict(this.dict()?, call).map(Value::from)
}

/// Fills a dict from the arguments of `dict()`: another dict or a list of pairs, then keywords.
pub(crate) fn update_dict(dict: &Dict, call: Arguments) -> Result<()> {
    let pairs = match call.positional {
        [] => Vec::new(),
        [other] => pairs_of(other, call.function)?,
        _ => return Err(fail(format!("{} takes one dict at most", call.function))),
    };
    pairs.into_iter().chain(call.keywords).try_for_each(|(key, value)| dict.insert(key, value))
}

pub(crate) fn pairs_of(value: &Value, function: &str) -> Result<Vec<(Value, Value)>> {
    let wrong = || value.unexpected(&format!("a dict or a list of pairs for {function}"));
    if let Some(dict) = value.as_dict() {
        return dict.pairs();
    }
    let items = value.items().map_err(|_| wrong())?;
    let pair = |item: &Value| Some(<[Value; 2]>::try_from(item.items().ok()?).ok()?.into());
    items.iter().map(|item| pair(item).ok_or_else(wrong)).collect()
}

fn set_default(call: Arguments) -> Result {
    let [this, key, default] = call.bind(["self", "key", "default"])?;
    if let Some(found) = this.dict()?.get(key.value()?)? {
        return Ok(found);
    }
    this.dict()?.insert(key.value()?.clone(), default.or(()))?;
    Ok(default.or(()))
}

fn pop_key(call: Arguments) -> Result {
    let [this, key, default] = call.bind(["self", "key", "default"])?;
    match this.dict()?.remove(key.value()?)?.or(default.passed().cloned()) {
        Some(value) => Ok(value),
        None => Err(fail(format!("the dict has no key {} to pop", repr(key.value()?)?))),
    }
}

fn pop_item(call: Arguments) -> Result {
    let [this, last] = call.bind(["self", "last"])?;
    let dict = this.dict()?;
    let popped = match dict.len()? {
        1.. if !last.flag_or(true)? => {
            let key = dict.keys()?.swap_remove(0);
            dict.remove(&key)?.map(|value| (key, value))
        }
        _ => dict.pop()?,
    };
    popped
        .map(|(key, value)| tuple([key, value]))
        .ok_or_else(|| fail("the dict has no item to pop"))
}

fn from_keys(call: Arguments) -> Result {
    let [_, keys, value] = call.bind(["self", "keys", "value"])?;
    Dict::of(keys.items()?.into_iter().map(|key| (key, value.or(()))))
}
