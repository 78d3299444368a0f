//! Filters that write and read JSON and YAML.

use std::sync::Arc;

use push_value::{Map, Value as Data, map};

use super::{pretty, xml};
use crate::diagnostic::{Diagnostic, Place};
use crate::formats::yaml::Quotes;
use crate::formats::{json, serializers, yaml};
use crate::jinja::imports::Module;
use crate::python::{
    Arguments, Builtin, Dict, KeyOrder, Python, Result, Value, fail, from_data, limits, list,
    to_data, to_sorted_data,
};

/// The JMESPath parser recurses without a limit.
const MAX_QUERY_BYTES: usize = 2000;
const STACK_BYTES_PER_QUERY_BYTE: usize = 32 << 10;

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("json", |call| unless_undefined(call, write_json)),
    ("tojson", |call| unless_undefined(call, write_safe_json)),
    ("yaml", |call| unless_undefined(call, write_yaml)),
    ("dict_to_sls_yaml_params", |call| unless_undefined(call, write_parameters)),
    ("python", |call| unless_undefined(call, pretty::filter)),
    ("pprint", pretty::filter),
    ("xml", |call| unless_undefined(call, xml::filter)),
    ("json_query", query),
    ("yaml_dquote", |call| quote(&call.only()?.text()?, Quotes::Double)),
    ("yaml_squote", |call| quote(&call.only()?.text()?, Quotes::Single)),
    ("yaml_encode", encode_scalar),
    ("load_yaml", |call| unless_undefined(call, load_yaml)),
    ("load_json", |call| unless_undefined(call, load_json)),
    ("load_text", load_text),
];

/// As in Salt, an undefined value passes through, so that `default` can follow.
fn unless_undefined(call: Arguments, filter: Builtin) -> Result {
    match call.positional.first() {
        Some(value) if value.is_missing() => Ok(value.clone()),
        _ => filter(call),
    }
}

fn dump_json(value: &Value, options: &Map) -> Result<String> {
    let text = json::dump(&to_data(value)?, &serializers::json_style(options).map_err(fail)?);
    limits::reserve_text(1, text.len()).map(|()| text)
}

fn write_json(call: Arguments) -> Result {
    let [value, sort_keys, indent] = call.bind(["value", "sort_keys", "indent"])?;
    let options =
        map! { "sort_keys" => sort_keys.flag_or(true)?, "indent" => to_data(&indent.or(()))? };
    dump_json(value.value()?, &options).map(Value::from_safe_string)
}

fn write_safe_json(mut call: Arguments) -> Result {
    let [value, indent] = call.take(["value", "indent"]);
    let mut options = map! { "ensure_ascii" => true, "indent" => to_data(&indent.or(()))? };
    for (name, option) in std::mem::take(&mut call.keywords) {
        options.set(to_data(&name)?, to_data(&option)?);
    }
    call.bind([])?;
    let text = dump_json(value.value()?, &options)?;
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    Ok(['<', '>', '&', '\''].into_iter().fold(text, escape).into())
}

fn dump_yaml(value: &Value, flow: Value) -> Result {
    let data = to_sorted_data(value, |dict| dict.order() == KeyOrder::Plain)?;
    let style =
        yaml::Style { flow: (!flow.is_none()).then_some(flow.truth()?), ..yaml::Style::default() };
    let text = yaml::dump(&data, &style).map_err(fail)?;
    limits::reserve_text(1, text.len())?;
    Ok(Value::from_safe_string(text.trim().trim_end_matches("\n...").to_owned()))
}

fn write_yaml(call: Arguments) -> Result {
    let [value, flow] = call.bind(["value", "flow_style"])?;
    dump_yaml(value.value()?, flow.or(true))
}

fn write_parameters(call: Arguments) -> Result {
    let [value, flow] = call.bind(["value", "flow_style"])?;
    let parameters = value.dict()?.pairs()?.into_iter().map(|pair| Dict::of([pair]));
    dump_yaml(&list(parameters.collect::<Result<Vec<_>>>()?)?, flow.or(false))
}

fn quote(text: &str, quotes: Quotes) -> Result {
    yaml::quote(text, quotes, quotes == Quotes::Single).map(Value::from).map_err(fail)
}

fn encode_scalar(call: Arguments) -> Result {
    let value = call.only()?;
    match to_data(value.value()?)? {
        Data::Str(text) => quote(&text, Quotes::Double),
        Data::List(_) | Data::Map(_) => Err(value.unexpected("a single value")),
        scalar => Ok(yaml::spell(&scalar).into()),
    }
}

fn query(call: Arguments) -> Result {
    let [data, expression] = call.bind(["data", "expr"])?;
    let (data, expression) = (to_data(data.value()?)?, expression.str()?);
    if expression.len() > MAX_QUERY_BYTES {
        return Err(fail(format!("a query is limited to {MAX_QUERY_BYTES} bytes")));
    }
    let data = serde_json::to_value(data).map_err(fail)?;
    let stack = (64 + expression.len()) * STACK_BYTES_PER_QUERY_BYTE;
    let found = stacker::maybe_grow(stack, stack, || {
        let found = jmespath::compile(expression).and_then(|query| query.search(data));
        let found = found.map_err(|error| fail(format!("bad query: {}", error.reason)))?;
        serde_json::from_str(&found.to_string()).map_err(fail)
    })?;
    from_data(&found, KeyOrder::Plain)
}

fn load_text(call: Arguments) -> Result {
    let value = call.only()?.or(());
    Ok(if value.downcast_object_ref::<Module>().is_some() {
        value.to_string().into()
    } else {
        value
    })
}

/// Parses a string, or an imported file. `parse` fails with a line and a message.
fn load(
    call: Arguments,
    format: &'static str,
    parse: fn(&str) -> std::result::Result<Data, (usize, String)>,
) -> Result {
    let value = call.only()?;
    let module = value.value()?.downcast_object_ref::<Module>();
    let text = if module.is_some() { value.text()? } else { value.str()?.into() };
    limits::spend(8 * text.len())?;
    let parsed = match module {
        Some(module) => module.template().remember_data(format, &text, parse),
        None => parse(&text).map(Arc::new),
    };
    let (line, message) = match parsed {
        Ok(data) => return from_data(&data, KeyOrder::Plain),
        Err(problem) => problem,
    };
    let Some(module) = module else {
        let excerpt = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
        return Err(fail(format!(
            "bad {format} in line {line} of the text, `{excerpt:.120}`: {message}"
        )));
    };
    let diagnostic =
        Diagnostic::new(Place::new(module.name(), line), format!("bad {format}: {message}"));
    Err(fail("a bad import").with_source(diagnostic.with_source(&text)))
}

fn load_yaml(call: Arguments) -> Result {
    load(call, "YAML", |text| yaml::load(text).map_err(|error| (error.line, error.message)))
}

fn load_json(call: Arguments) -> Result {
    load(call, "JSON", |text| {
        crate::formats::json::load(text).map_err(|error| (error.line(), error.to_string()))
    })
}
