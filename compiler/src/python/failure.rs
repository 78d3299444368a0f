//! Errors, and the undefined values that turn into errors when they are used.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State};

use super::{Python, Value, View, lookup, repr};

pub(crate) type Result<T = Value> = std::result::Result<T, Error>;

pub(crate) fn fail(message: impl Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// An error about `word`, which may be a misspelling of one of `candidates`.
pub(crate) fn misspelt(
    message: impl Display,
    word: &str,
    candidates: impl IntoIterator<Item = impl ToString>,
) -> Error {
    fail(message).with_source(Hint::Spelling {
        word: word.to_owned(),
        candidates: candidates.into_iter().map(|it| it.to_string()).collect(),
    })
}

/// The source of an error, which becomes the help of a diagnostic.
#[derive(Debug, thiserror::Error)]
#[error("a hint")]
pub(crate) enum Hint {
    Spelling {
        word: String,
        candidates: Vec<String>,
    },
    /// A variable, to be compared with the names that the template uses.
    Variable(String),
    Advice(String),
}

/// Jinja's `StrictUndefined`. It can be stored, passed on and tested; any other use is an error.
#[derive(Debug)]
pub(crate) enum Undefined {
    Variable(Value),
    Member {
        owner: Value,
        key: Value,
    },
    Because(String),
    /// The value of `a if b` when `b` is false. It alone may be printed, as nothing.
    Blank,
}

impl Undefined {
    pub(crate) fn because(reason: impl Into<String>) -> Value {
        Value::from_object(Self::Because(reason.into()))
    }

    pub(crate) fn member(owner: &Value, key: &Value) -> Value {
        let (owner, key) = (owner.clone(), key.clone());
        Value::from_object(Self::Member { owner, key })
    }

    /// The error for using `value`, which is undefined.
    pub(super) fn error_of(value: &Value) -> Error {
        value
            .downcast_object_ref::<Self>()
            .map_or_else(|| fail("the value is undefined"), Self::error)
    }

    fn error(&self) -> Error {
        match self {
            Self::Variable(name) => {
                fail(format!("'{name}' is undefined")).with_source(Hint::Variable(name.to_string()))
            }
            Self::Member { owner, key } => missing_member(owner, key),
            Self::Because(reason) => fail(reason),
            Self::Blank => fail("an inline 'if' was false and has no 'else'"),
        }
    }
}

fn missing_member(owner: &Value, key: &Value) -> Error {
    let quoted = repr(key).unwrap_or_default();
    let (message, mut names) = match owner.view() {
        View::Dict(dict) => (format!("{} has no key {quoted}", dict.name()), dict.known_keys()),
        View::List(items) if key.is_integer() => {
            return fail(format!("a list of {} has no item {quoted}", items.len()));
        }
        View::Other => {
            let names = owner.try_iter().into_iter().flatten();
            // An imported template prints as its output, so it goes by its name.
            let name = owner.get_attr("__name__").ok().filter(|name| name.as_str().is_some());
            let owner = name.as_ref().unwrap_or(owner);
            (format!("{owner} has no {quoted}"), names.collect())
        }
        _ => (format!("{} has no attribute {quoted}", owner.noun()), Vec::new()),
    };
    names.extend(lookup::methods_of(owner).iter().map(|(name, _)| Value::from(*name)));
    let word = key.as_str().unwrap_or(&quoted);
    misspelt(message, word, names.iter().filter_map(Value::as_str))
}

impl Object for Undefined {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }

    fn call(self: &Arc<Self>, _: &mut State, _: &[Value]) -> Result {
        Err(self.error())
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("Undefined")
    }
}
