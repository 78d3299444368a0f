//! Jinja's and Salt's tests: what follows `is`.

use super::filters;
use super::globals::Callable;
use super::runtime::{Variadic, compare};
use crate::python;
use crate::python::{
    Arguments, Builtin, Operator, Python, Result, Shape, Value, View, find_builtin, misspelt,
};

/// Whether the view of the value matches a pattern.
macro_rules! is {
    ($pattern:pat $(if $guard:expr)?) => {
        |call| Ok(matches!(call.only()?.value()?.view(), $pattern $(if $guard)?).into())
    };
}

pub(super) const ALL: &[(&str, Builtin)] = &[
    ("defined", |call| Ok((!call.only()?.value()?.is_missing()).into())),
    ("undefined", is!(View::Undefined)),
    ("none", is!(View::None)),
    ("boolean", is!(View::Bool(_))),
    ("true", is!(View::Bool(true))),
    ("false", is!(View::Bool(false))),
    ("integer", is!(View::Int(_))),
    ("float", is!(View::Float(_))),
    ("number", is!(View::Bool(_) | View::Int(_) | View::Float(_))),
    ("string", is!(View::Str(_))),
    ("mapping", is!(View::Dict(_))),
    ("list", is!(View::List(items) if items.shape() == Shape::List)),
    ("sequence", is_sequence),
    ("iterable", |call| Ok(call.only()?.value()?.defined()?.is_iterable().into())),
    ("callable", is_callable),
    ("escaped", |call| Ok(call.only()?.value()?.is_safe().into())),
    ("filter", |call| Ok(filters::find(&call.only()?.text()?).is_ok().into())),
    ("test", |call| Ok(find(&call.only()?.text()?).is_ok().into())),
    ("lower", |call| Ok(python::strings::is_lower(&call.only()?.text()?).into())),
    ("upper", |call| Ok(python::strings::is_upper(&call.only()?.text()?).into())),
    ("odd", |call| leaves(call.only()?.value()?, &2.into(), 1)),
    ("even", |call| leaves(call.only()?.value()?, &2.into(), 0)),
    ("divisibleby", is_divisible),
    ("sameas", is_same),
    ("match", filters::matches_regex),
    ("in", |call| relation(call, "in")),
    ("==", |call| relation(call, "==")),
    ("eq", |call| relation(call, "==")),
    ("equalto", |call| relation(call, "==")),
    ("!=", |call| relation(call, "!=")),
    ("ne", |call| relation(call, "!=")),
    ("<", |call| relation(call, "<")),
    ("lt", |call| relation(call, "<")),
    ("lessthan", |call| relation(call, "<")),
    ("<=", |call| relation(call, "<=")),
    ("le", |call| relation(call, "<=")),
    (">", |call| relation(call, ">")),
    ("gt", |call| relation(call, ">")),
    ("greaterthan", |call| relation(call, ">")),
    (">=", |call| relation(call, ">=")),
    ("ge", |call| relation(call, ">=")),
];

pub(super) fn find(name: &str) -> Result<(&'static str, Builtin)> {
    find_builtin(ALL, name).ok_or_else(|| {
        misspelt(format!("there is no test '{name}'"), name, ALL.iter().map(|(name, _)| name))
    })
}

fn is_sequence(call: Arguments) -> Result {
    let value = call.only()?;
    Ok(Value::from(match value.value()?.view() {
        View::List(items) => {
            !matches!(items.shape(), Shape::Set | Shape::DictView(_) | Shape::Generator)
        }
        _ => value.value()?.is_iterable(),
    }))
}

fn is_callable(call: Arguments) -> Result {
    let value = call.only()?;
    let value = value.value()?;
    // minijinja's macros are known only by their attributes.
    let is_macro =
        matches!(value.view(), View::Other) && !value.get_attr("arguments")?.is_undefined();
    let is_function = value.downcast_object_ref::<Callable>().is_some()
        || value.downcast_object_ref::<Variadic>().is_some();
    Ok((is_macro || is_function || python::is_method(value) || value.is_missing()).into())
}

fn leaves(number: &Value, divisor: &Value, remainder: i64) -> Result {
    python::equal(&Operator::Remainder.apply(number, divisor)?, &remainder.into()).map(Value::from)
}

fn is_divisible(call: Arguments) -> Result {
    let [value, divisor] = call.bind(["value", "num"])?;
    leaves(value.value()?, divisor.value()?, 0)
}

fn is_same(call: Arguments) -> Result {
    let [value, other] = call.bind(["value", "other"])?;
    Ok(python::same(value.value()?, other.value()?).into())
}

fn relation(call: Arguments, symbol: &str) -> Result {
    let [value, other] = call.bind(["value", "other"])?;
    compare(value.value()?, symbol, other.value()?).map(Value::from)
}
