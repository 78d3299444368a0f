//! `a.b`, `a[b]`, `a[b:c]` and `a.b()`.

use std::fmt::{self, Formatter};
use std::sync::Arc;

use minijinja::State;
use minijinja::value::{Object, ObjectRepr};

use super::list::position;
use super::{
    Arguments, Builtin, Python, Result, Shape, Undefined, Value, View, collection_methods, fail,
    find_builtin, limits, repr, string_methods,
};

pub(crate) fn methods_of(value: &Value) -> &'static [(&'static str, Builtin)] {
    match value.view() {
        View::Str(_) => string_methods::STRING,
        View::Bytes(_) => string_methods::BYTES,
        View::Dict(_) => collection_methods::DICT,
        View::List(items) if items.shape() == Shape::List => collection_methods::LIST,
        View::List(items) if items.shape() == Shape::Set => collection_methods::SET,
        View::List(_) => collection_methods::TUPLE,
        _ => &[],
    }
}

/// `owner.name`: a method if there is one, else an item.
pub(crate) fn attribute(owner: &Value, name: &Value) -> Result {
    match method(owner, name) {
        Some(method) => Ok(method),
        None => Ok(element(owner, name)?.unwrap_or_else(|| Undefined::member(owner, name))),
    }
}

/// `owner[key]`: an item if there is one, else a method.
pub(crate) fn item(owner: &Value, key: &Value) -> Result {
    let found = element(owner, key)?.or_else(|| method(owner, key));
    Ok(found.unwrap_or_else(|| Undefined::member(owner, key)))
}

fn element(owner: &Value, key: &Value) -> Result<Option<Value>> {
    let index = key.view().whole_number();
    Ok(match owner.view() {
        View::Undefined => return Err(Undefined::error_of(owner)),
        View::Dict(_) if key.as_list().is_some() || key.as_dict().is_some() => None,
        View::Dict(dict) => dict.get(key)?,
        _ if key.is_missing() => return Err(Undefined::error_of(key)),
        View::List(items) => match (items.shape(), key.as_str()) {
            (Shape::Group, Some("grouper")) => items.get(0),
            (Shape::Group, Some("list")) => items.get(1),
            _ => index.and_then(|index| items.at(index)),
        },
        View::Str(text) => index
            .and_then(|index| text.chars().nth(position(index, text.chars().count())?))
            .map(Value::from),
        View::Bytes(bytes) => {
            index.and_then(|index| position(index, bytes.len())).map(|index| bytes[index].into())
        }
        View::Other if key.as_object().is_none() => {
            Some(owner.get_item(key)?).filter(|it| !it.is_undefined())
        }
        _ => None,
    })
}

fn method(owner: &Value, name: &Value) -> Option<Value> {
    let (name, run) = find_builtin(methods_of(owner), name.as_str()?)?;
    let owner = owner.clone();
    Some(Value::from_object(Method { owner, name, run }))
}

/// Calls `name` on the first of `values`, with the others as arguments.
pub(crate) fn call_method(state: &mut State, name: &str, values: &[Value]) -> Result {
    let [owner, arguments @ ..] = values else {
        return Err(fail("a method needs something to be called on"));
    };
    if let Some((_, run)) = find_builtin(methods_of(owner), name) {
        return run(Arguments::new(name, values));
    }
    let found = attribute(owner, &name.into())?;
    match (owner.view(), name) {
        (View::Other, "cycle") if arguments.is_empty() => {
            Err(fail("cycle needs something to cycle through"))
        }
        // minijinja would compare the values by its own rules, and without a limit on depth.
        (View::Other, "changed") if found.is_missing() => {
            let spelled = repr(&Shape::List.of(arguments.to_vec()))?;
            owner.call_method(state, name, &[spelled.into()])
        }
        (View::Other, "cycle") if found.is_missing() => owner.call_method(state, name, arguments),
        _ => call(state, &found, arguments),
    }
}

pub(crate) fn call(state: &mut State, function: &Value, arguments: &[Value]) -> Result {
    match function.view() {
        View::Other => limits::with_stack(|| function.call(state, arguments)),
        _ => Err(function.unexpected("something to call")),
    }
}

/// A method that has been looked up but not yet called.
#[derive(Debug)]
struct Method {
    owner: Value,
    name: &'static str,
    run: Builtin,
}

pub(crate) fn is_method(value: &Value) -> bool {
    value.downcast_object_ref::<Method>().is_some()
}

impl Object for Method {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State, arguments: &[Value]) -> Result {
        let values = [std::slice::from_ref(&self.owner), arguments].concat();
        (self.run)(Arguments::new(self.name, &values))
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "<built-in method {}>", self.name)
    }
}

pub(crate) fn slice(arguments: Arguments) -> Result {
    let [value, start, stop, step] = arguments.bind(["value", "start", "stop", "step"])?;
    let bound = |bound: &super::Argument| bound.given().map(|it| it.int()).transpose();
    let (start, stop, step) = (bound(&start)?, bound(&stop)?, step.int_or(1)?);
    if step == 0 {
        return Err(fail("the step of a slice cannot be zero"));
    }
    let value = value.value()?;
    match value.view() {
        View::Str(text) => {
            limits::spend(4 * text.len())?;
            let chars: Vec<char> = text.chars().collect();
            Ok(String::from_iter(pick(&chars, start, stop, step)).into())
        }
        View::Bytes(bytes) => Ok(Value::from_bytes(pick(bytes, start, stop, step))),
        View::List(items) => {
            let shape = if items.shape().is_tuple() { Shape::Tuple } else { Shape::List };
            let picked = pick(&items.lock(), start, stop, step);
            limits::spend_on_items(picked.len()).map(|()| shape.of(picked))
        }
        _ => Err(value.unexpected("a list or a string to slice")),
    }
}

fn pick<T: Clone>(items: &[T], start: Option<i128>, stop: Option<i128>, step: i128) -> Vec<T> {
    let length = items.len() as i128;
    // Going backwards, a bound stands just after the item that it names.
    let shift = i128::from(step < 0);
    let edge = |bound: i128| {
        let from_start = if bound < 0 { bound + length } else { bound };
        from_start.saturating_add(shift).clamp(0, length) as usize
    };
    let (low, high) = if step < 0 { (stop, start) } else { (start, stop) };
    let range = low.map_or(0, edge)..high.map_or(items.len(), edge);
    let within = items.get(range).unwrap_or_default().iter();
    let stride = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
    if step < 0 {
        within.rev().step_by(stride).cloned().collect()
    } else {
        within.step_by(stride).cloned().collect()
    }
}
