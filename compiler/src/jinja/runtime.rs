//! The filters that rewritten templates use in place of minijinja's operators.

use std::cmp::Ordering;
use std::fmt::{self, Formatter};
use std::sync::Arc;

use itertools::Itertools;
use minijinja::value::{Kwargs, Object, ObjectRepr, Rest, ValueOrKwargs};
use minijinja::{AutoEscape, Environment, Output, State};

use super::globals::Namespace;
use super::scope::Scope;
use super::{filters, predicates};
use crate::python;
use crate::python::{
    Arguments, Dict, Operator, Python, Result, Shape, Undefined, Value, View, fail, limits,
};

pub(super) fn register(environment: &mut Environment<'static>) {
    for (name, operator) in [
        ("__add", Operator::Add),
        ("__subtract", Operator::Subtract),
        ("__multiply", Operator::Multiply),
        ("__divide", Operator::Divide),
        ("__floor_divide", Operator::FloorDivide),
        ("__remainder", Operator::Remainder),
        ("__power", Operator::Power),
        ("__concatenate", Operator::Concatenate),
    ] {
        environment
            .add_filter(name, move |left: &Value, right: &Value| operator.apply(left, right));
    }
    for (name, symbol) in [
        ("__eq", "=="),
        ("__ne", "!="),
        ("__lt", "<"),
        ("__le", "<="),
        ("__gt", ">"),
        ("__ge", ">="),
        ("__in", "in"),
    ] {
        environment
            .add_filter(name, move |left: &Value, right: &Value| compare(left, symbol, right));
    }
    environment.add_filter("__chain", compare_chain);
    environment.add_filter("__negate", python::negate);
    environment.add_filter("__not", |value: &Value| value.truth().map(|truth| !truth));
    environment.add_filter("__tested", |value: &Value| value.truth().map(|_| value.clone()));
    environment.add_filter("__blank", |_: &Value| Value::from_object(Undefined::Blank));
    environment.add_filter("__list", |items: &Value| python::list(items.try_iter()?));
    environment.add_filter("__tuple", |items: &Value| {
        limits::collect(items.try_iter()?).map(python::tuple)
    });
    environment
        .add_filter("__dict", |items: &Value| Dict::of(items.try_iter()?.tuples::<(_, _)>()));
    environment.add_filter("__attribute", python::attribute);
    environment.add_filter("__item", python::item);
    environment.add_filter("__slice", |values: Rest<Value>| {
        python::slice(Arguments::new("a slice", &values))
    });
    environment.add_filter("__store", Namespace::store);
    environment.add_filter("__iterable", iterable);
    environment.add_filter("__rows", rows);
    environment.add_filter("__within_limits", |_: &Value| limits::check_memory(0).map(|()| ""));
    register_calls(environment);
    environment.set_formatter(print);
}

fn register_calls(environment: &mut Environment<'static>) {
    type Values = Rest<ValueOrKwargs>;
    environment.add_filter("__call", |state: &mut State, name: &str, values: Values| {
        python::call_method(state, name, &values.into_values())
    });
    environment.add_filter(
        "__invoke",
        |state: &mut State, _: &Value, function: &Value, values: Values| {
            python::call(state, function, &values.into_values())
        },
    );
    environment.add_filter("__call_with", call_with_caller);
    environment.add_filter("__on_host", filter_on_host);
    environment.add_filter("__keywords", keywords);
    environment.add_filter("__variadic", Variadic::wrap);
    environment.add_test("__absent", Value::is_undefined);
    environment.add_filter("__not_passed", |name: &str| {
        Undefined::because(format!("the macro was not given '{name}'"))
    });
    environment.add_filter("__no_filter", |_: &Value, name: &str, _: Values| {
        filters::find(name).map(|_| false)
    });
    environment.add_filter("__no_test", |_: &Value, name: &str, _: Values| {
        predicates::find(name).map(|_| false)
    });
    for (name, filter) in filters::all() {
        environment.add_filter(name, move |values: Values| {
            limits::check_memory(0)?;
            limits::with_stack(|| filter(Arguments::new(name, &values.into_values())))
        });
    }
    for &(name, test) in predicates::ALL {
        environment.add_test(name, move |values: Values| {
            limits::with_stack(|| test(Arguments::new(name, &values.into_values())))
        });
    }
}

fn print(output: &mut Output, state: &mut State, value: &Value) -> Result<()> {
    let text = match state.auto_escape() {
        _ if let View::Int(number) = value.view() => return Ok(write!(output, "{number}")?),
        AutoEscape::None => python::printed(value)?,
        _ => python::strings::escaped(value)?.into(),
    };
    output.write_str(&text)?;
    limits::check_memory(0)
}

pub(super) fn compare(left: &Value, symbol: &str, right: &Value) -> Result<bool> {
    let order = |test: fn(Ordering) -> bool| python::order(left, right).map(test);
    match symbol {
        "==" => python::equal(left, right),
        "!=" => python::equal(left, right).map(|equal| !equal),
        "<" => order(Ordering::is_lt),
        "<=" => order(Ordering::is_le),
        ">" => order(Ordering::is_gt),
        ">=" => order(Ordering::is_ge),
        "in" => python::contains(right, left),
        _ => python::contains(right, left).map(|found| !found),
    }
}

/// `a < b <= c`, given as values and symbols in turn.
fn compare_chain(parts: Rest<Value>) -> Result<bool> {
    for (left, symbol, right) in parts.iter().tuple_windows().step_by(2) {
        if !compare(left, &symbol.text()?, right)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn iterable(value: &Value) -> Result {
    match value.view() {
        View::List(_) => Ok(value.clone()),
        _ => Ok(Shape::List.of(value.items()?)),
    }
}

/// Items that a loop is to unpack. minijinja would not take a string apart.
fn rows(value: &Value) -> Result {
    let items = value.items()?;
    if !items.iter().any(|item| item.as_str().is_some()) {
        return iterable(value);
    }
    Ok(Shape::List.of(items.iter().map(iterable).collect::<Result<_>>()?))
}

fn keywords(value: &Value) -> Result {
    let dict = value.as_dict().ok_or_else(|| value.unexpected("a dict after '**'"))?;
    match dict.keys()?.iter().find(|key| key.as_str().is_none()) {
        Some(key) => Err(key.unexpected("a string as the name of an argument")),
        None => Ok(value.clone()),
    }
}

/// Arguments as minijinja passes them.
fn bundle(
    positional: impl IntoIterator<Item = Value>,
    keywords: impl IntoIterator<Item = (Value, Value)>,
) -> Vec<Value> {
    let keywords: Kwargs =
        keywords.into_iter().map(|(name, value)| (name.to_string(), value)).collect();
    positional.into_iter().chain([keywords.into()]).collect()
}

fn filter_on_host(
    state: &State,
    value: Value,
    function: &str,
    rest: Rest<ValueOrKwargs>,
) -> Result {
    let values = [vec![value], rest.into_values()].concat();
    Scope::of(state)?.bindings.call(Arguments::new(function, &values))
}

fn call_with_caller(
    state: &mut State,
    caller: Value,
    function: &Value,
    values: Rest<ValueOrKwargs>,
) -> Result {
    let values = values.into_values();
    let call = Arguments::new("call", &values);
    let keywords = call.keywords.into_iter().chain([("caller".into(), caller)]);
    python::call(state, function, &bundle(call.positional.to_vec(), keywords))
}

/// A macro that uses `varargs` or `kwargs`, which it has been given as parameters.
#[derive(Debug)]
pub(super) struct Variadic {
    inner: Value,
    parameters: Vec<String>,
    catch_alls: Vec<String>,
}

impl Variadic {
    fn wrap(inner: Value, parameters: Vec<String>, catch_alls: Vec<String>) -> Value {
        Value::from_object(Self { inner, parameters, catch_alls })
    }
}

impl Object for Variadic {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.inner.get_item(key).ok()
    }

    fn call(self: &Arc<Self>, state: &mut State, values: &[Value]) -> Result {
        let call = Arguments::new("the macro", values);
        let (named, extra) =
            call.positional.split_at(self.parameters.len().min(call.positional.len()));
        let is_known = |name: &str| name == "caller" || self.parameters.iter().any(|it| it == name);
        let (mut keywords, unknown): (Vec<_>, Vec<_>) =
            call.keywords.into_iter().partition(|(name, _)| name.as_str().is_some_and(is_known));
        for (name, is_empty, value) in [
            ("varargs", extra.is_empty(), python::tuple(extra)),
            ("kwargs", unknown.is_empty(), Dict::of(unknown)?),
        ] {
            if self.catch_alls.iter().any(|it| it == name) {
                keywords.push((name.into(), value));
            } else if !is_empty {
                return Err(fail("the macro was given arguments that it does not take"));
            }
        }
        self.inner.call(state, &bundle(named.to_vec(), keywords))
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.inner)
    }
}
