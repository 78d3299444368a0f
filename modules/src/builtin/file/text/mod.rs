//! States that edit part of a file. Each is a function from the old text to the new, and
//! [`Target`] does the rest.

mod accumulated;
mod addition;
mod block;
mod comment;
mod keyvalue;
mod line;
mod replace;
mod snippets;
mod target;

pub(crate) use accumulated::Accumulators;
pub(crate) use target::Target;

use push_compiler::regex::{self, Flags};

use crate::args::Arguments;
use crate::builtin::define;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "file.accumulated",
        "Collects lines for the block or the template of a later state.",
        accumulated::Accumulated::parse
    ),
    define!(
        "file.append",
        "Adds text to the end of a file that lacks it.",
        addition::Addition::append
    ),
    define!("file.blockreplace", "Keeps the lines between two markers.", block::Block::parse),
    define!("file.comment", "Comments out the lines that match.", comment::Comment::add),
    define!("file.keyvalue", "Keeps the values of keys, one to a line.", keyvalue::KeyValue::parse),
    define!("file.line", "Inserts, replaces or deletes one line.", line::Line::parse),
    define!(
        "file.prepend",
        "Adds text to the start of a file that lacks it.",
        addition::Addition::prepend
    ),
    define!("file.replace", "Replaces what a regular expression matches.", replace::Replace::parse),
    define!("file.uncomment", "Uncomments the lines that match.", comment::Comment::remove),
];

const MULTILINE: Flags =
    Flags { ignore_case: false, multiline: true, dot_all: false, verbose: false, ascii: false };

/// Rejects the argument `name` if what was `compiled` from it is no regular expression.
fn checked<T>(
    arguments: &mut Arguments,
    name: &'static str,
    compiled: Result<T, regex::Error>,
) -> Result<T, regex::Error> {
    compiled.inspect_err(|error| arguments.reject(name, format!("`{name}`: {error}")))
}

/// The lines of `text`, each with its ending.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

/// `text` with an ending on its last line, so that more can follow.
fn terminated(text: &str) -> String {
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    [text, ending].concat()
}
