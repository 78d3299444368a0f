//! YAML as Salt reads it: YAML 1.1, where `yes` is true and `22:22` is a number, but `0644` is
//! decimal and dates stay text.

mod compose;
mod dump;
mod emitter;
mod events;
mod node;
mod outline;
mod scalar;

use push_value::Value;

pub(crate) use compose::{parse, parse_as_ansible};
pub use dump::{DumpError, Quotes, Style, dump, dump_portable};
pub(crate) use dump::{quote, spell};
pub(crate) use node::{Content, Mark, Node};
pub(crate) use outline::outline;

/// Reads one document. An empty one is null.
pub fn load(text: &str) -> Result<Value, Error> {
    parse(text).map(Node::into_value)
}

/// Whether `text` would still be that text if it were written without quotes: `yes` would not.
pub fn stays_text(text: &str) -> bool {
    matches!(scalar::resolve(text), Ok(None))
}

/// What `text` would be without quotes, if that is not text.
pub(crate) fn typed_scalar(text: &str) -> Option<Value> {
    scalar::resolve(text).ok().flatten()
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Error {
    pub message: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
}

impl Error {
    fn new(mark: Mark, message: impl Into<String>) -> Self {
        Self { message: message.into(), line: mark.line, column: mark.column }
    }
}
