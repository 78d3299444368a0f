//! `match.*`: whether target expressions mean this host.

use push_inventory::{Nodegroups, Target, TargetError};

use super::merging::update;
use crate::python::{
    Argument, Arguments, Python, Result, Value, View, deep_copy, fail, limits, list, strings,
};
use crate::render::calls::host_failure;
use crate::render::context::RenderContext;
use crate::render::targeting::is_targeted;

fn matches(
    context: &RenderContext,
    matcher: &str,
    expression: &Value,
    id: &Argument,
    delimiter: &str,
) -> Result<bool> {
    limits::spend_on_items(32)?;
    let expression = match expression.view() {
        View::List(words) => strings::join(
            words.snapshot()?.iter().map(Python::text),
            if matcher == "list" { "," } else { " " },
        )?,
        _ => expression.text()?.into_owned(),
    };
    let renderer = &context.renderer;
    let groups = renderer.opts().get("nodegroups").and_then(|it| it.as_map());
    let groups = groups.map(Nodegroups::from_map).transpose().map_err(fail)?.unwrap_or_default();
    let target = match Target::with_delimiter(matcher, &expression, delimiter, &groups) {
        Ok(target) => target,
        Err(error @ TargetError::UnknownMatcher(_)) => return Err(fail(error)),
        // Salt logs this and goes on.
        Err(error) => {
            renderer.warn(format!("the target '{expression}' matches no host: {error}"));
            return Ok(false);
        }
    };
    let id = id.given().map_or(Ok(renderer.id().into()), Argument::text)?;
    is_targeted(&target, &*context.host, &id, renderer.pillar())
        .map_err(|error| host_failure("grains", error))
}

/// `match.glob`, `match.grain` and the rest: the function's name is the matcher's.
pub(super) fn by_name(context: &RenderContext, mut call: Arguments) -> Result {
    let matcher = call.function.trim_start_matches("match.");
    let takes_path = matcher.starts_with("grain") || matcher.starts_with("pillar");
    let [expression] = call.take(["tgt"]);
    let [id, delimiter] = if takes_path {
        let [delimiter, id] = call.bind(["delimiter", "minion_id"])?;
        [id, delimiter]
    } else {
        call.bind(["minion_id", "delimiter"])?
    };
    matches(context, matcher, expression.value()?, &id, delimiter.str_or(":")?).map(Value::from)
}

fn with_merge(entry: Value, merge: &Argument, merge_lists: &Argument) -> Result {
    match merge.flag()? {
        false => Ok(entry),
        true if entry.is_none() => merge.dict().and_then(|_| merge.value().cloned()),
        true => update(entry, &deep_copy(merge.value()?)?, merge_lists.flag()?),
    }
}

pub(super) fn filter_by(context: &RenderContext, call: Arguments) -> Result {
    let [table, matcher, id, merge, merge_lists, default] =
        call.bind(["lookup", "tgt_type", "minion_id", "merge", "merge_lists", "default"])?;
    for (expression, entry) in table.dict()?.pairs()? {
        if matches(context, matcher.str_or("compound")?, &expression, &id, ":")? {
            return with_merge(entry, &merge, &merge_lists);
        }
    }
    Ok(table.dict()?.get(&default.or("default"))?.into())
}

pub(super) fn search_by(context: &RenderContext, call: Arguments) -> Result {
    let [table, matcher, id] = call.bind(["lookup", "tgt_type", "minion_id"])?;
    let mut keys = Vec::new();
    for (key, expressions) in table.dict()?.pairs()? {
        for expression in expressions.items()? {
            keys.extend(
                matches(context, matcher.str_or("compound")?, &expression, &id, ":")?
                    .then(|| key.clone()),
            );
        }
    }
    if keys.is_empty() { Ok(().into()) } else { list(keys) }
}

pub(super) fn if_else(context: &RenderContext, call: Arguments) -> Result {
    let (values, [matcher, id, merge, merge_lists]) =
        call.rest(["tgt_type", "minion_id", "merge", "merge_lists"])?;
    let (pairs, [default]) = values.as_chunks() else {
        return Err(fail("ifelse takes pairs of a target and a value, and then a default"));
    };
    for [condition, value] in pairs {
        let holds = match condition.view() {
            View::Bool(holds) => holds,
            _ => matches(context, matcher.str_or("compound")?, condition, &id, ":")?,
        };
        if holds {
            return with_merge(value.clone(), &merge, &merge_lists);
        }
    }
    Ok(default.clone())
}
