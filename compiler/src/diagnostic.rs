//! Problems in a tree, each tied to the line that causes it.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// A line of a file, counted from 1. Line 0 stands for the whole file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl Place {
    pub fn new(file: impl Into<Arc<str>>, line: usize) -> Self {
        let file = file.into();
        Self { file, line }
    }

    pub(crate) fn command_line() -> Self {
        Self::new("the command line", 0)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// One problem. Displays as `site.sls:3: message (help)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub place: Place,
    pub message: String,
    /// The way forward.
    pub help: Option<String>,
    /// The text of the line, as its author wrote it.
    pub source_line: Option<Box<str>>,
    pointer: Pointer,
}

/// Which part of the line is at fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pointer {
    Line,
    Column(usize),
    Word(Box<str>),
}

impl Diagnostic {
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self {
            place,
            message: message.into(),
            help: None,
            source_line: None,
            pointer: Pointer::Line,
        }
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Points at a character of the line, counted from 1.
    pub fn with_column(mut self, column: usize) -> Self {
        self.pointer = Pointer::Column(column);
        self
    }

    /// Points at `word`, if the line has it: a template may have computed it.
    pub fn with_word(mut self, word: &str) -> Self {
        self.pointer = Pointer::Word(word.into());
        self
    }

    /// Points at `word`, and offers the candidate that it may be a misspelling of.
    pub fn with_suggestion(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let length = word.chars().count();
        let tolerance = (length / 3).clamp(1, 3);
        let closest = candidates
            .into_iter()
            .filter(|other| other.as_ref().chars().count().abs_diff(length) <= tolerance)
            .map(|other| (strsim::osa_distance(word, other.as_ref()), other))
            .filter(|(distance, _)| (1..=tolerance).contains(distance))
            .min_by_key(|(distance, _)| *distance);
        match closest {
            Some((_, other)) => self.with_help(format!("did you mean '{}'?", other.as_ref())),
            None => self,
        }
        .with_word(word)
    }

    /// Quotes the line from the whole text of its file.
    pub fn with_source(mut self, text: &str) -> Self {
        let index = self.place.line.checked_sub(1);
        self.source_line = index.and_then(|i| text.lines().nth(i)).map(Box::from);
        self
    }

    /// With other words in its message and help, and in its quoted line.
    pub fn rewritten(self, words: impl Fn(&str) -> String, line: impl Fn(&str) -> String) -> Self {
        let source_line = self.source_line.as_deref().map(|text| line(text).into());
        let pointer = match self.pointer {
            Pointer::Column(_) if source_line != self.source_line => Pointer::Line,
            Pointer::Word(word) => Pointer::Word(words(&word).into()),
            pointer => pointer,
        };
        let (message, help) = (words(&self.message), self.help.as_deref().map(&words));
        Self { place: self.place, message, help, source_line, pointer }
    }

    /// The bytes of `source_line` to underline.
    pub fn span(&self) -> Option<Range<usize>> {
        let line = self.source_line.as_deref()?;
        let found = match &self.pointer {
            Pointer::Line => None,
            Pointer::Column(column) => line
                .char_indices()
                .nth(column.saturating_sub(1))
                .map(|(start, c)| start..start + c.len_utf8()),
            Pointer::Word(word) => line.find(&**word).map(|start| start..start + word.len()),
        };
        let end = line.trim_end().len();
        found.or(Some(end - line.trim().len()..end))
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}

/// Why rendering or compiling gave no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The tree has problems: all that could be found.
    #[error("{}", .0.iter().join("\n"))]
    Refused(Vec<Diagnostic>),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refused(vec![diagnostic])
    }
}

/// Why the target of a render has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    /// The answer needs the network, and this render may not block. It is to be done again.
    #[error("the host has to be asked")]
    WouldWait,
    /// The function ran and failed. A render reports this at the template's line.
    #[error("{0}")]
    Failed(String),
    /// The host stopped answering.
    #[error("{0}")]
    Lost(String),
}
