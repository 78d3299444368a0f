use std::sync::Arc;

use push_value::Value;

use crate::diagnostic::{Diagnostic, Place};
use crate::formats::yaml::{Content, Node};
use crate::jinja::Rendered;

/// Leads from a document's nodes back to the lines that its author wrote, and takes nodes apart
/// with a diagnostic for that line when they have the wrong shape.
pub(crate) enum Lines {
    File(Arc<str>),
    Template(Rendered),
}

impl Lines {
    pub(crate) fn of_file(name: &str) -> Self {
        Self::File(name.into())
    }

    pub(crate) fn place_of(&self, line: usize) -> Place {
        match self {
            Self::File(name) => Place::new(Arc::clone(name), line),
            Self::Template(rendered) => rendered.place_of(line.max(1)),
        }
    }

    pub(crate) fn place(&self, node: &Node) -> Place {
        self.place_of(node.mark.line)
    }

    pub(crate) fn mismatch(&self, node: &Node, what: &str, expected: &str) -> Diagnostic {
        let message = format!("{what} must be {expected}, not {}", node.kind());
        Diagnostic::new(self.place(node), message)
    }

    pub(crate) fn list(&self, node: Node, what: &str) -> Result<Vec<Node>, Diagnostic> {
        match node.content {
            Content::List(items) => Ok(items),
            _ => {
                let problem = self.mismatch(&node, what, "a list");
                Err(problem.with_help("start each item with '- '"))
            }
        }
    }

    pub(crate) fn map(&self, node: Node, what: &str) -> Result<Vec<(Node, Node)>, Diagnostic> {
        match node.content {
            Content::Map(pairs) => Ok(pairs),
            _ => Err(self.mismatch(&node, what, "a mapping")),
        }
    }

    /// The keys of a whole file, which may be empty.
    pub(crate) fn root(&self, node: Node) -> Result<Vec<(Node, Node)>, Diagnostic> {
        match &node.content {
            Content::Scalar(value) if !value.is_truthy() => Ok(Vec::new()),
            Content::List(items) if items.is_empty() => Ok(Vec::new()),
            _ => self.map(node, "the file's content"),
        }
    }

    /// A mapping with one key, such as `file: /etc/motd`.
    pub(crate) fn pair(&self, node: Node, what: &str) -> Result<(Node, Node), Diagnostic> {
        let place = self.place(&node);
        match <[_; 1]>::try_from(self.map(node, what)?) {
            Ok([pair]) => Ok(pair),
            Err(_) => {
                let problem = Diagnostic::new(place, format!("{what} must have exactly one key"));
                Err(problem.with_help("start each item with '- '"))
            }
        }
    }

    pub(crate) fn text(&self, node: Node, what: &str) -> Result<String, Diagnostic> {
        match node.content {
            Content::Scalar(Value::Str(text)) => Ok(text),
            Content::Scalar(_) => Err(self.mismatch(&node, what, "text").with_help("quote it")),
            _ => Err(self.mismatch(&node, what, "text")),
        }
    }
}
