//! The functions that every template can call by name.

use std::fmt::{self, Formatter};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use minijinja::State;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::scope::Scope;
use crate::python::{
    Arguments, Dict, KeyOrder, Python, Result, Shape, Value, View, attribute, fail, limits,
    update_dict,
};

/// The limit of Jinja's sandbox, in which Salt renders.
const MAX_RANGE: usize = 100_000;

type Function = fn(&State, Arguments) -> Result;

const ALL: &[(&str, Function)] = &[
    ("range", |_, call| range(call)),
    ("dict", |_, call| dict(KeyOrder::Plain, call).map(Value::from_object)),
    ("odict", |_, call| dict(KeyOrder::Kept, call).map(Value::from_object)),
    ("namespace", |_, call| Ok(Value::from_object(Namespace(dict(KeyOrder::Plain, call)?)))),
    ("cycler", |_, call| cycler(call)),
    ("joiner", |_, call| joiner(call)),
    ("raise", |_, call| Err(fail(call.bind(["msg"])?[0].text()?))),
    ("ifelse", |state, call| Scope::of(state)?.bindings.call(call.renamed("match.ifelse"))),
    ("show_full_context", full_context),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(name, _)| *name)
}

pub(super) fn find(name: &str) -> Option<Value> {
    let &(name, run) = ALL.iter().find(|(known, _)| *known == name)?;
    Some(callable(name, run))
}

pub(crate) fn callable(
    name: impl Into<Arc<str>>,
    run: impl Fn(&State, Arguments) -> Result + Send + Sync + 'static,
) -> Value {
    Value::from_object(Callable { name: name.into(), run: Box::new(run) })
}

type Closure = dyn Fn(&State, Arguments) -> Result + Send + Sync;

pub(super) struct Callable {
    name: Arc<str>,
    run: Box<Closure>,
}

impl fmt::Debug for Callable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "<function {}>", self.name)
    }
}

impl Object for Callable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let is_class_method = &*self.name == "dict" && key.as_str() == Some("fromkeys");
        is_class_method.then(|| attribute(&Dict::empty(), key).ok())?
    }

    fn call(self: &Arc<Self>, state: &mut State, values: &[Value]) -> Result {
        limits::with_stack(|| (self.run)(state, Arguments::new(&self.name, values)))
    }
}

fn range(call: Arguments) -> Result {
    let [first, second, step] = call.bind(["start", "stop", "step"])?;
    let (start, stop) = match second.given() {
        Some(stop) => (first.int()?, stop.int()?),
        None => (0, first.int()?),
    };
    let narrow = |number: i128| i64::try_from(number).map_err(fail);
    let (start, stop, step) = (narrow(start)?, narrow(stop)?, narrow(step.int_or(1)?)?);
    if step == 0 {
        return Err(fail("the step of a range cannot be zero"));
    }
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers =
        numbers.take_while(|number| if step > 0 { *number < stop } else { *number > stop });
    let numbers = limits::collect(numbers.take(MAX_RANGE + 1))?;
    if numbers.len() > MAX_RANGE {
        return Err(fail(format!("a range is limited to {MAX_RANGE} numbers")));
    }
    Ok(Shape::Range { start, stop, step }.of(numbers))
}

fn dict(order: KeyOrder, call: Arguments) -> Result<Dict> {
    let dict = Dict::new(order);
    update_dict(&dict, call).map(|()| dict)
}

fn full_context(state: &State, call: Arguments) -> Result {
    call.bind([])?;
    let mut names = state.known_variables();
    names.retain(|name| !name.starts_with("__"));
    names.sort();
    Dict::of(names.iter().filter_map(|name| {
        let value = state.lookup(name)?;
        let shown =
            if matches!(value.view(), View::Other) { value.to_string().into() } else { value };
        Some((&**name, shown))
    }))
}

fn joiner(call: Arguments) -> Result {
    let [separator] = call.bind(["sep"])?;
    let (separator, used) = (separator.str_or(", ")?.to_owned(), AtomicBool::new(false));
    Ok(callable("joiner", move |_, call| {
        call.bind([])?;
        Ok(if used.swap(true, Ordering::Relaxed) { separator.as_str() } else { "" }.into())
    }))
}

fn cycler(call: Arguments) -> Result {
    let (items, []) = call.rest([])?;
    if items.is_empty() {
        return Err(fail("cycler needs something to cycle through"));
    }
    Ok(Value::from_object(Cycler {
        items: Shape::Tuple.of(items.to_vec()),
        turns: AtomicUsize::new(0),
    }))
}

#[derive(Debug)]
struct Cycler {
    items: Value,
    turns: AtomicUsize,
}

impl Cycler {
    fn item(&self, turn: usize) -> Option<Value> {
        self.items.get_item_by_index(turn % self.items.len()?).ok()
    }
}

impl Object for Cycler {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let this = Arc::clone(self);
        match key.as_str()? {
            "current" => self.item(self.turns.load(Ordering::Relaxed)),
            "next" => Some(callable("next", move |_, _| {
                Ok(this.item(this.turns.fetch_add(1, Ordering::Relaxed)).unwrap_or_default())
            })),
            "reset" => Some(callable("reset", move |_, _| {
                this.turns.store(0, Ordering::Relaxed);
                Ok(().into())
            })),
            _ => None,
        }
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("<cycler>")
    }
}

/// The one thing whose attributes `set` can assign to.
#[derive(Debug)]
pub(super) struct Namespace(Dict);

impl Namespace {
    pub(super) fn store(owner: &Value, name: Value, value: Value) -> Result<()> {
        let namespace = owner.downcast_object_ref::<Self>();
        namespace
            .ok_or_else(|| owner.unexpected("a namespace() to set an attribute of"))?
            .0
            .insert(name, value)
    }
}

impl Object for Namespace {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key).ok()?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().unwrap_or_default())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("<namespace>")
    }
}
