//! Looking at a minijinja value as Python would.

use std::borrow::Cow;

use minijinja::Error;
use minijinja::value::{ObjectRepr, ValueKind};

use super::{Dict, List, Result, Shape, Undefined, Value, fail, limits, repr};

#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Undefined,
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    List(&'a List),
    Dict(&'a Dict),
    /// A macro, a namespace, an imported template and the like.
    Other,
}

impl View<'_> {
    pub(crate) fn whole_number(self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(number),
            other => other.whole_number().map(|number| number as f64),
        }
    }
}

pub(crate) trait Python {
    fn view(&self) -> View<'_>;

    fn is_missing(&self) -> bool {
        matches!(self.view(), View::Undefined)
    }

    /// The value itself, unless it is undefined.
    fn defined(&self) -> Result<&Value>;

    /// Python's `bool()`.
    fn truth(&self) -> Result<bool>;

    /// Python's `str()`.
    fn text(&self) -> Result<Cow<'_, str>>;

    /// What a loop over the value would see.
    fn items(&self) -> Result<Vec<Value>>;

    fn as_dict(&self) -> Option<&Dict>;

    /// A list proper, as opposed to a tuple or a set.
    fn as_list(&self) -> Option<&List>;

    fn is_iterable(&self) -> bool {
        matches!(self.view(), View::Str(_) | View::Bytes(_) | View::List(_) | View::Dict(_))
    }

    /// What to call this kind of value in a message.
    fn noun(&self) -> &'static str {
        match self.view() {
            View::Undefined => "an undefined value",
            View::None => "None",
            View::Bool(_) => "a boolean",
            View::Int(_) => "an integer",
            View::Float(_) => "a float",
            View::Str(_) => "a string",
            View::Bytes(_) => "bytes",
            View::List(items) => match items.shape() {
                Shape::Tuple | Shape::Group => "a tuple",
                Shape::Set => "a set",
                _ => "a list",
            },
            View::Dict(_) => "a dict",
            View::Other => "an object",
        }
    }

    /// The error for a value that is not `wanted`.
    fn unexpected(&self, wanted: &str) -> Error;
}

fn is_blank(value: &Value) -> bool {
    matches!(value.downcast_object_ref(), Some(Undefined::Blank))
}

impl Python for Value {
    fn view(&self) -> View<'_> {
        if let Some(object) = self.as_object() {
            return if let Some(dict) = object.downcast_ref() {
                View::Dict(dict)
            } else if let Some(items) = object.downcast_ref() {
                View::List(items)
            } else if object.is::<Undefined>() {
                View::Undefined
            } else {
                View::Other
            };
        }
        let view = match self.kind() {
            ValueKind::Undefined => Some(View::Undefined),
            ValueKind::None => Some(View::None),
            ValueKind::Bool => Some(View::Bool(self.is_true())),
            ValueKind::Number if self.is_integer() => self.clone().try_into().ok().map(View::Int),
            ValueKind::Number => self.clone().try_into().ok().map(View::Float),
            ValueKind::String => self.as_str().map(View::Str),
            _ => self.as_bytes().map(View::Bytes),
        };
        view.unwrap_or(View::Other)
    }

    fn defined(&self) -> Result<&Value> {
        if self.is_missing() && !is_blank(self) {
            return Err(Undefined::error_of(self));
        }
        Ok(self)
    }

    fn truth(&self) -> Result<bool> {
        match self.defined()?.view() {
            View::Dict(dict) => Ok(dict.len()? > 0),
            _ => Ok(self.is_true()),
        }
    }

    fn text(&self) -> Result<Cow<'_, str>> {
        match self.defined()?.view() {
            View::Str(text) => Ok(text.into()),
            View::Undefined => Ok("".into()),
            _ => repr(self).map(Cow::Owned),
        }
    }

    fn items(&self) -> Result<Vec<Value>> {
        match self.defined()?.view() {
            View::Undefined => Ok(Vec::new()),
            View::Str(text) => limits::collect(text.chars()),
            View::Bytes(bytes) => limits::collect(bytes.iter().copied()),
            View::List(items) => items.snapshot(),
            View::Dict(dict) => dict.keys(),
            _ => match self.as_object().filter(|it| it.repr() == ObjectRepr::Seq) {
                Some(_) => limits::collect(self.try_iter()?),
                None => Err(self.unexpected("something to loop over")),
            },
        }
    }

    fn as_dict(&self) -> Option<&Dict> {
        self.downcast_object_ref()
    }

    fn as_list(&self) -> Option<&List> {
        self.downcast_object_ref::<List>().filter(|items| items.shape() == Shape::List)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        if self.is_missing() {
            return Undefined::error_of(self);
        }
        fail(format!("expected {wanted}, found {}", self.noun()))
    }
}
