//! Turns a Salt template into a minijinja template that behaves like it.
//!
//! [`tags`] first respells what minijinja's parser does not know. The syntax tree is then written
//! out again with every operator, lookup and literal as a filter from [`super::runtime`], because
//! minijinja's own are not Python's. Names that start with `__` belong to the rewritten code.

mod depth;
mod expressions;
mod imports;
mod literals;
mod loops;
mod macros;
mod statements;
mod tags;

use std::collections::BTreeSet;

use minijinja::machinery::{self, Span};
use minijinja::syntax::SyntaxConfig;

use tags::Respelled;

/// A problem at a byte offset of the source.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub(super) offset: usize,
    pub(super) message: String,
}

impl From<minijinja::Error> for SyntaxError {
    fn from(error: minijinja::Error) -> Self {
        Self {
            offset: error.range().map_or(0, |range| range.start),
            message: error.detail().map_or_else(|| error.kind().to_string(), str::to_owned),
        }
    }
}

type Result<T = ()> = std::result::Result<T, SyntaxError>;

pub(super) struct Rewritten {
    pub(super) code: String,
    /// Offsets in `code`, each with the offset in the source that it comes from.
    pub(super) origins: Vec<(usize, usize)>,
    /// The variables that the template sets.
    pub(super) names: BTreeSet<String>,
    /// How much stack it may take to parse or compile.
    pub(super) stack_bytes: usize,
}

pub(super) fn rewrite(
    source: &str,
    syntax: &SyntaxConfig,
    newline: Option<&str>,
) -> Result<Rewritten> {
    let respelled = tags::respell(source, syntax)?;
    let stack_bytes = respelled.stack_bytes;
    let mut writer = Writer {
        respelled: &respelled,
        newline,
        out: Rewritten {
            code: String::new(),
            origins: Vec::new(),
            names: BTreeSet::new(),
            stack_bytes,
        },
        scopes_in_loop: None,
        macro_shares_context: false,
    };
    let written = stacker::maybe_grow(stack_bytes, stack_bytes, || {
        writer.statement(&machinery::parse(&respelled.text, "", syntax.clone())?)
    });
    match written {
        Ok(()) => Ok(writer.out),
        Err(error) => Err(SyntaxError { offset: respelled.origin(error.offset), ..error }),
    }
}

struct Writer<'a> {
    respelled: &'a Respelled,
    /// What line breaks are to become, if not `\n`.
    newline: Option<&'a str>,
    out: Rewritten,
    /// Inside a loop, how many scopes have been opened since it began.
    scopes_in_loop: Option<usize>,
    /// Whether the macro being written hands its variables to another template.
    macro_shares_context: bool,
}

impl Writer<'_> {
    fn push(&mut self, code: &str) {
        self.out.code.push_str(code);
    }

    /// Notes that the code to come stands for this place in the respelled text.
    fn mark(&mut self, offset: usize) {
        let origin = self.respelled.origin(offset);
        self.out.origins.push((self.out.code.len(), origin));
    }

    fn mark_start(&mut self, span: Span) {
        self.mark(span.start_offset as usize);
    }

    fn text_of(&self, span: Span) -> &str {
        let range = span.start_offset as usize..span.end_offset as usize;
        self.respelled.text.get(range).unwrap_or_default()
    }
}

fn refuse<T>(span: Span, message: &str) -> Result<T> {
    Err(SyntaxError { offset: span.start_offset as usize, message: message.to_owned() })
}
