//! Filters that look into, change or reshape nested data.

use crate::python;
use crate::python::{
    Argument, Arguments, Builtin, Dict, KeyOrder, Python, Result, Shape, Undefined, Value, View,
    fail, limits, list, traverse,
};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("default", default),
    ("d", default),
    ("attr", attribute),
    ("method_call", method_call),
    ("traverse", traverse_filter),
    ("sequence", sequence),
    ("is_list", |call| Ok(call.only()?.value()?.as_list().is_some().into())),
    ("is_iter", |call| Ok(is_collection(call.only()?.value()?).into())),
    ("flatten", flatten),
    ("to_entries", to_entries),
    ("from_entries", from_entries),
    ("set_dict_key_value", |call| change_at(call, None)),
    ("update_dict_key_value", |call| change_at(call, Some("update"))),
    ("append_dict_key_value", |call| change_at(call, Some("append"))),
    ("extend_dict_key_value", |call| change_at(call, Some("extend"))),
];

fn default(call: Arguments) -> Result {
    let [value, fallback, if_false] = call.bind(["value", "default_value", "boolean"])?;
    let is_wanting = value.value()?.is_missing() || if_false.flag()? && !value.flag()?;
    Ok(if is_wanting { fallback.or("") } else { value.or(()) })
}

fn attribute(call: Arguments) -> Result {
    let [owner, name] = call.bind(["value", "name"])?;
    let found = python::attribute(owner.value()?, name.value()?)?;
    if owner.value()?.as_dict().is_some() && !python::is_method(&found) {
        return Ok(Undefined::because("attr does not look at the keys of a dict"));
    }
    Ok(found)
}

fn method_call(mut call: Arguments) -> Result {
    let [owner, name] = call.take(["obj", "f_name"]);
    let positional = &[&[owner.or(())], call.positional].concat();
    let method = python::find_builtin(python::methods_of(owner.value()?.defined()?), name.str()?);
    method.map_or(Ok(().into()), |(function, run)| run(Arguments { function, positional, ..call }))
}

fn traverse_filter(call: Arguments) -> Result {
    let [data, key, default, delimiter] = call.bind(["data", "key", "default", "delimiter"])?;
    Ok(traverse(data.value()?, key.value()?, delimiter.str_or(":")?)?
        .unwrap_or_else(|| default.or(())))
}

fn is_collection(value: &Value) -> bool {
    matches!(value.view(), View::List(_) | View::Dict(_))
}

fn sequence(call: Arguments) -> Result {
    let value = call.only()?.or(());
    if is_collection(&value) { Ok(value) } else { list([value]) }
}

fn flatten(call: Arguments) -> Result {
    fn gather(value: &Value, levels: usize, keep_nulls: bool, flat: &mut Vec<Value>) -> Result<()> {
        for item in value.items()? {
            if levels > 0 && is_collection(&item) {
                limits::nested(|| gather(&item, levels - 1, keep_nulls, flat))?;
            } else if keep_nulls
                || !(item.is_none() || matches!(item.as_str(), Some("None" | "null")))
            {
                flat.push(item);
            }
        }
        Ok(())
    }
    let [data, levels, keep_nulls] = call.bind(["data", "levels", "preserve_nulls"])?;
    let mut flat = Vec::new();
    gather(data.value()?, levels.size_or(usize::MAX)?, keep_nulls.flag()?, &mut flat)?;
    Ok(Shape::List.of(flat))
}

fn to_entries(call: Arguments) -> Result {
    let data = call.only()?;
    let pairs = match data.value()?.as_dict() {
        Some(dict) => dict.pairs()?,
        None => (0..).map(Value::from).zip(data.list()?.iter()).collect(),
    };
    let entries = pairs.into_iter().map(|(key, value)| Dict::of([("key", key), ("value", value)]));
    list(entries.collect::<Result<Vec<_>>>()?)
}

fn from_entries(call: Arguments) -> Result {
    let mut pairs = Vec::new();
    for entry in call.only()?.items()? {
        let fields =
            entry.as_dict().ok_or_else(|| entry.unexpected("a dict as an entry"))?.pairs()?;
        let field = |name| {
            let found = fields
                .iter()
                .rfind(|(key, _)| key.as_str().is_some_and(|it| it.eq_ignore_ascii_case(name)));
            found.map_or(().into(), |(_, value)| value.clone())
        };
        let key = [field("key"), field("name")].into_iter().find(Value::is_true);
        pairs.extend(key.map(|key| (key, field("value"))));
    }
    Dict::of(pairs)
}

/// Sets what is at a path, or calls a method on it. Missing dicts on the way are made.
fn change_at(call: Arguments, method: Option<&str>) -> Result {
    let [root, path, value, delimiter, ordered] =
        call.bind(["in_dict", "keys", "value", "delimiter", "ordered_dict"])?;
    let order = if ordered.flag()? { KeyOrder::Kept } else { KeyOrder::Plain };
    let empty_dict = || Value::from_object(Dict::new(order));
    let mut keys = limits::collect(path.str()?.split(delimiter.str_or(":")?))?.into_iter();
    let last = keys.next_back().unwrap_or_default();
    let owner = keys.try_fold(root.or(()), |owner, key| {
        ensure(&root, &owner, key, |it| it.as_dict().is_some(), empty_dict)
    })?;
    let Some(method) = method else {
        return ensure(&root, &owner, last, |_| false, || value.or(())).map(|_| root.or(()));
    };
    let empty = || {
        if method == "update" { empty_dict() } else { Shape::List.of(Vec::new()) }
    };
    let target = ensure(&root, &owner, last, |it| !it.is_none(), empty)?;
    let (function, run) = python::find_builtin(python::methods_of(&target), method)
        .ok_or_else(|| fail(format!("cannot {method} {}", target.noun())))?;
    run(Arguments::new(function, &[target, value.value()?.clone()])).map(|_| root.or(()))
}

/// The entry of `owner`, which is replaced unless it `suits`.
fn ensure(
    root: &Argument,
    owner: &Value,
    key: Value,
    suits: fn(&Value) -> bool,
    make: impl Fn() -> Value,
) -> Result {
    let dict = owner.as_dict().ok_or_else(|| root.unexpected("a dict"))?;
    let entry = dict.get(&key)?.filter(suits).unwrap_or_else(make);
    dict.insert(key, entry.clone()).map(|()| entry)
}
