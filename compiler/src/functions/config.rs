//! `config.*`: settings from opts, grains and pillar, in that order.

use push_value::fnmatch;

use super::merging::merge;
use crate::python::{
    Arguments, Dict, KeyOrder, Operator, Python, Result, Value, View, from_data, item, traverse,
};
use crate::render::context::RenderContext;
use crate::render::{calls, defaults};

/// The places to look, less those that are to be omitted: opts, grains, pillar and its `master`.
fn sources(context: &RenderContext, omit: [bool; 4]) -> Result<Vec<Value>> {
    let master = item(&context.pillar, &"master".into())?;
    let all = [context.opts.clone(), context.grains.clone(), context.pillar.clone(), master];
    let wanted =
        all.into_iter().zip(omit).filter(|(source, omit)| !omit && source.as_dict().is_some());
    Ok(wanted.map(|(source, _)| source).collect())
}

fn module_defaults() -> Result {
    from_data(&defaults::MODULE_DEFAULTS.clone().into(), KeyOrder::Plain)
}

pub(super) fn get(context: &RenderContext, call: Arguments) -> Result {
    let [key, default, delimiter, strategy, opts, pillar, master, grains] = call.bind([
        "key",
        "default",
        "delimiter",
        "merge",
        "omit_opts",
        "omit_pillar",
        "omit_master",
        "omit_grains",
    ])?;
    let (key, delimiter) = (key.value()?, delimiter.str_or(":")?);
    let sources = match strategy.given() {
        None => sources(context, [opts.flag()?, grains.flag()?, pillar.flag()?, master.flag()?])?,
        Some(strategy) => vec![merged(context, key, delimiter, &strategy.text()?)?],
    };
    for source in sources.into_iter().map(Ok).chain(std::iter::once_with(module_defaults)) {
        match traverse(&source?, key, delimiter)? {
            Some(found) if found.as_str().is_some_and(|text| text.starts_with("sdb://")) => {
                let positional = &[found];
                return calls::call(
                    context,
                    Arguments { function: "sdb.get", positional, keywords: Vec::new() },
                );
            }
            Some(found) => return Ok(found),
            None => {}
        }
    }
    Ok(default.or(""))
}

/// All sources as one. Only the top-level key of the path is merged, so that no other grain is fetched.
fn merged(context: &RenderContext, path: &Value, delimiter: &str, strategy: &str) -> Result {
    let top = Value::from(path.text()?.split(delimiter).next());
    let strategy = if strategy == "overwrite" { strategy } else { "recurse" };
    sources(context, [false; 4])?.iter().rev().try_fold(Dict::empty(), |merged, source| {
        let layer = Dict::of(traverse(source, &top, delimiter)?.map(|value| (top.clone(), value)))?;
        merge(&merged, &layer, strategy, context.flag("pillar_merge_lists"))
    })
}

pub(super) fn option(context: &RenderContext, call: Arguments) -> Result {
    let [name, default, opts, grains, pillar, master, all, wildcard] = call.bind([
        "value",
        "default",
        "omit_opts",
        "omit_grains",
        "omit_pillar",
        "omit_master",
        "omit_all",
        "wildcard",
    ])?;
    let omit = if all.flag()? {
        [true; 4]
    } else {
        [opts.flag()?, grains.flag()?, pillar.flag()?, master.flag()?]
    };
    let sources = [sources(context, omit)?, vec![module_defaults()?]].concat();
    let mut dicts = sources.iter().filter_map(Python::as_dict);
    let default = default.given().map(|it| it.or(()));
    if !wildcard.flag()? {
        let found = dicts.find_map(|dict| dict.get(&name.or(())).transpose()).transpose()?;
        return Ok(found.or(default).unwrap_or("".into()));
    }
    let mut pairs = dicts.rev().map(Dict::pairs).collect::<Result<Vec<_>>>()?.concat();
    let pattern = name.str()?;
    pairs.retain(|(key, _)| key.as_str().is_some_and(|key| fnmatch(pattern, key)));
    default.filter(|_| pairs.is_empty()).map_or_else(|| Dict::of(pairs), Ok)
}

/// `config.merge`: lists are joined, and dicts combined one level deep.
pub(super) fn combine(context: &RenderContext, call: Arguments) -> Result {
    let [name, default, opts, master, pillar] =
        call.bind(["value", "default", "omit_opts", "omit_master", "omit_pillar"])?;
    let sources = [
        sources(context, [opts.flag()?, true, true, master.flag()?])?,
        sources(context, [true, true, pillar.flag()?, true])?,
    ]
    .concat();
    let mut combined = Value::from(());
    for dict in sources.iter().filter_map(Python::as_dict) {
        let Some(next) = dict.get(name.value()?)? else {
            continue;
        };
        combined = match (combined.view(), next.view()) {
            (View::None, _) => next,
            (View::List(_), View::List(_)) => Operator::Add.apply(&combined, &next)?,
            (View::Dict(first), View::Dict(second)) => {
                Dict::with(second.order(), [second.pairs()?, first.pairs()?].concat())?
            }
            _ => combined,
        };
    }
    Ok(if combined.is_none() { default.or("") } else { combined })
}
