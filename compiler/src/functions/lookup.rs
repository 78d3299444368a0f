//! `pillar.*` and `grains.*`.

use push_value::{Map, fnmatch};

use super::merging::update;
use crate::files::TreeKind;
use crate::python::{
    Argument, Arguments, Dict, KeyOrder, Python, Result, Value, View, deep_copy, descend, fail,
    from_data, is_among, list, sort_by_key, to_data, traverse,
};
use crate::render::context::RenderContext;
use crate::sls::pillar::compile_pillar;

/// The host's pillar, or that of another environment.
fn pillar_of(
    context: &RenderContext,
    pillarenv: &Argument,
    overrides: Option<&Argument>,
) -> Result {
    let mut opts = context.renderer.opts().clone();
    let wanted = to_data(&pillarenv.or(()))?;
    let is_same = wanted.is_null() || opts.get("pillarenv") == Some(&wanted);
    if is_same && overrides.is_none() || context.kind == TreeKind::Pillar {
        return Ok(context.pillar.clone());
    }
    opts.extend((!wanted.is_null()).then(|| ("pillarenv".into(), wanted)));
    let overrides = overrides.map(|it| it.dict().and_then(|_| to_data(it.value()?))).transpose()?;
    let renderer = context.renderer.with_opts(opts);
    let pillar = compile_pillar(
        &renderer,
        &context.host,
        overrides.as_ref().and_then(|it| it.as_map()).unwrap_or(&Map::new()),
    );
    from_data(
        &pillar.map_err(|error| fail("a bad pillar").with_source(error))?.into(),
        KeyOrder::Kept,
    )
}

/// Takes the arguments that pick an environment. Nothing is masked here, so `unmask` is always met.
fn take_pillar(context: &RenderContext, call: &mut Arguments) -> Result {
    let [pillarenv, saltenv, _, overrides] =
        ["pillarenv", "saltenv", "unmask", "pillar"].map(|name| call.keyword(name));
    let follows_saltenv = pillarenv.given().is_none() && context.flag("pillarenv_from_saltenv");
    let chosen = if follows_saltenv { &saltenv } else { &pillarenv };
    if chosen.given().is_none() && overrides.given().is_none() {
        return Ok(context.pillar.clone());
    }
    pillar_of(context, chosen, overrides.given())
}

pub(super) fn pillar_get(context: &RenderContext, mut call: Arguments) -> Result {
    let pillar = take_pillar(context, &mut call)?;
    let [key, default, merge, merge_lists, delimiter] =
        call.bind(["key", "default", "merge", "merge_nested_lists", "delimiter"])?;
    let (found, fallback) =
        (traverse(&pillar, key.value()?, delimiter.str_or(":")?)?, default.or(""));
    let Some(found) = found else {
        if default.passed().is_none() && context.flag("pillar_raise_on_missing") {
            return Err(fail(format!("pillar has no key '{}'", key.text()?)));
        }
        return if merge.flag()? { deep_copy(&fallback) } else { Ok(fallback) };
    };
    if !merge.flag()? {
        return Ok(found);
    }
    match (fallback.view(), found.view()) {
        (View::Dict(_), View::Dict(_)) => {
            let merge_lists = merge_lists
                .given()
                .map_or(Ok(context.flag("pillar_merge_lists")), Argument::flag)?;
            update(deep_copy(&fallback)?, &found, merge_lists)
        }
        (View::List(_), View::List(_)) => extended(&fallback, &found),
        _ => Ok(found),
    }
}

/// A deep copy of one list, followed by the items of another that it lacks.
pub(super) fn extended(first: &Value, second: &Value) -> Result {
    let known = deep_copy(first)?.items()?;
    let mut added = Vec::new();
    for item in second.items()? {
        added.extend((!is_among(&item, known.iter().cloned())?).then_some(item));
    }
    list(known.into_iter().chain(added))
}

/// A dict from each of the paths in `call` to what is there.
fn pick(data: &Value, call: Arguments) -> Result {
    let (paths, [default, delimiter]) = call.rest(["default", "delimiter"])?;
    let picked = paths.iter().map(|path| {
        let found = traverse(data, path, delimiter.str_or(":")?)?;
        Ok((path.clone(), found.unwrap_or_else(|| default.or(""))))
    });
    Dict::of(picked.collect::<Result<Vec<_>>>()?)
}

pub(super) fn pillar_item(context: &RenderContext, mut call: Arguments) -> Result {
    pick(&take_pillar(context, &mut call)?, call)
}

pub(super) fn pillar_items(context: &RenderContext, mut call: Arguments) -> Result {
    if !call.positional.is_empty() {
        return pillar_item(context, call);
    }
    let pillar = take_pillar(context, &mut call)?;
    call.bind([]).and_then(|[]| deep_copy(&pillar))
}

pub(super) fn pillar_raw(context: &RenderContext, call: Arguments) -> Result {
    let [key, _] = call.bind(["key", "unmask"])?;
    if !key.flag()? {
        return Ok(context.pillar.clone());
    }
    Ok(descend(&context.pillar, key.value()?)?.unwrap_or_else(Dict::empty))
}

pub(super) fn pillar_keys(context: &RenderContext, call: Arguments) -> Result {
    let [key, delimiter, _] = call.bind(["key", "delimiter", "unmask"])?;
    match traverse(&context.pillar, key.value()?, delimiter.str_or(":")?)? {
        Some(found) => {
            list(found.as_dict().ok_or_else(|| found.unexpected("a dict in pillar"))?.keys()?)
        }
        None => Err(fail(format!("pillar has no key '{}'", key.text()?))),
    }
}

pub(super) fn obfuscate(value: &Value) -> Result {
    let name = match value.view() {
        View::List(items) => {
            return list(items.iter().map(|item| obfuscate(&item)).collect::<Result<Vec<_>>>()?);
        }
        View::Dict(dict) => {
            let pairs = dict.pairs()?.into_iter().map(|(key, value)| Ok((key, obfuscate(&value)?)));
            return Dict::with(dict.order(), pairs.collect::<Result<Vec<_>>>()?);
        }
        View::Bool(_) => "bool",
        View::Int(_) => "int",
        View::Float(_) => "float",
        View::Str(_) => "str",
        View::Bytes(_) => "bytes",
        _ => "NoneType",
    };
    Ok(format!("<{name}>").into())
}

pub(super) fn grains_get(context: &RenderContext, call: Arguments) -> Result {
    let [key, default, delimiter, _] = call.bind(["key", "default", "delimiter", "ordered"])?;
    Ok(traverse(&context.grains, key.value()?, delimiter.str_or(":")?)?
        .unwrap_or_else(|| default.or("")))
}

pub(super) fn grains_item(context: &RenderContext, call: Arguments) -> Result {
    pick(&context.grains, call)
}

pub(super) fn grains_names(context: &RenderContext, call: Arguments) -> Result {
    call.bind([])?;
    list(sort_by_key(context.grains.items()?, false, |name| Ok(name.clone()))?)
}

pub(super) fn grains_has_value(context: &RenderContext, call: Arguments) -> Result {
    let [key] = call.bind(["key"])?;
    Ok(traverse(&context.grains, key.value()?, ":")?.is_some().into())
}

pub(super) fn grains_equals(context: &RenderContext, call: Arguments) -> Result {
    let [key, value] = call.bind(["key", "value"])?;
    let found = traverse(&context.grains, key.value()?, ":")?.unwrap_or("".into());
    Ok((found.text()? == value.text()?).into())
}

/// `grains.filter_by` and `pillar.filter_by`. As in Salt, `merge` changes the table itself.
pub(super) fn filter_by(data: &Value, parameter: &'static str, call: Arguments) -> Result {
    let [table, path, merge, default, base] =
        call.bind(["lookup_dict", parameter, "merge", "default", "base"])?;
    let path = if parameter == "grain" { path.or("os_family") } else { path.value()?.clone() };
    let labels = match traverse(data, &path, ":")? {
        Some(labels) if labels.as_list().is_some() => labels.items()?,
        label => Vec::from_iter(label),
    };
    let table = table.dict()?;
    let mut chosen =
        choose(table, &labels)?.or(table.get(&default.or("default"))?).filter(|it| !it.is_none());
    if base.flag()?
        && let Some(base) = table.get(base.value()?)?
    {
        chosen = Some(match chosen {
            Some(chosen) if base.as_dict().is_some() => update(deep_copy(&base)?, &chosen, false)?,
            chosen => chosen.unwrap_or(base),
        });
    }
    match chosen.filter(|it| !it.is_none()) {
        chosen if !merge.flag()? => Ok(chosen.into()),
        Some(chosen) => {
            merge.dict().and_then(|_| update(chosen, &deep_copy(merge.value()?)?, false))
        }
        None => merge.dict().and_then(|_| merge.value().cloned()),
    }
}

/// The entry for the first label that has one. Keys are globs.
fn choose(table: &Dict, labels: &[Value]) -> Result<Option<Value>> {
    for label in labels {
        for (pattern, entry) in table.pairs()? {
            if !fnmatch(&pattern.text()?, &label.text()?) {
                continue;
            }
            if entry.is_none() {
                break;
            }
            return Ok(Some(entry));
        }
    }
    Ok(None)
}
