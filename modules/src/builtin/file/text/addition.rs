//! `file.append` and `file.prepend`.

use push_compiler::regex::Regex;
use push_value::Value;

use super::snippets::Snippets;
use super::{MULTILINE, Target, terminated};
use crate::args::{Arguments, items};
use crate::builtin::file::contents::{reject_null_items, reject_printed_null};
use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};

pub(super) struct Addition {
    target: Target,
    /// Each is looked for, and added, as a whole.
    chunks: Vec<String>,
    snippets: Snippets,
    makedirs: bool,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    End,
    /// At the end, unless the file has it with the same spacing.
    EndExactly,
    Start,
    /// At the start, even if the file has it further down.
    Header,
}

impl Addition {
    pub(super) fn append(arguments: &mut Arguments) -> Self {
        let about = "Find the text however it is spaced. On by default; off, it may be a regular expression.";
        let is_exact = arguments.flag("ignore_whitespace", about) == Some(false);
        Self::parse(arguments, if is_exact { Place::EndExactly } else { Place::End })
    }

    pub(super) fn prepend(arguments: &mut Arguments) -> Self {
        let is_header = arguments.is_set("header", "The text must be the file's very first lines.");
        Self::parse(arguments, if is_header { Place::Header } else { Place::Start })
    }

    fn parse(arguments: &mut Arguments, place: Place) -> Self {
        let text =
            arguments.value("text", "The text, or a list of texts that are looked for one by one.");
        reject_null_items(arguments, "text");
        reject_printed_null(arguments, "text");
        let snippets = Snippets::parse(arguments);
        if text.is_none() && snippets.is_empty() {
            arguments.reject("text", "give `text`, `source` or `sources`");
        }
        Self {
            target: Target::parse(arguments),
            chunks: text.into_iter().flat_map(items).map(Value::to_string).collect(),
            snippets,
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
            place,
        }
    }

    fn edit(&self, text: &str, chunks: &[String]) -> String {
        let is_there = |chunk: &str| match self.place {
            Place::End | Place::Start => has_words(text, chunk),
            Place::EndExactly => {
                text.contains(chunk)
                    || Regex::new(chunk, MULTILINE)
                        .is_ok_and(|pattern| pattern.is_match(text).unwrap_or(false))
            }
            Place::Header => false,
        };
        let added: String = (chunks.iter().filter(|chunk| !is_there(chunk)))
            .flat_map(|chunk| chunk.lines())
            .flat_map(|line| [line, "\n"])
            .collect();
        match self.place {
            _ if added.is_empty() => text.to_owned(),
            Place::Header if terminated(text).starts_with(&added) => text.to_owned(),
            Place::Header | Place::Start => added + text,
            Place::End | Place::EndExactly => terminated(text) + &added,
        }
    }
}

/// Whether some whole lines of `text` are the words of `chunk`, however they are spaced.
fn has_words(text: &str, chunk: &str) -> bool {
    let is_blank = |line: &str| line.trim_ascii().is_empty();
    if is_blank(chunk) {
        return text.split('\n').any(is_blank);
    }
    let mut rest = text;
    super::lines(text).any(|line| {
        let start = rest;
        rest = &rest[line.len()..];
        !is_blank(line)
            && (chunk.split_ascii_whitespace())
                .try_fold(start, |rest, word| rest.trim_ascii_start().strip_prefix(word))
                .is_some_and(|rest| rest.lines().next().is_none_or(is_blank))
    })
}

impl State for Addition {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
        self.snippets.needs(facts, needs, &self.target.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let old = self.target.text(facts)?.unwrap_or_default();
        let sourced = self.snippets.texts(facts, &self.target.name)?;
        let chunks = if sourced.is_empty() { &self.chunks } else { &sourced };
        let options = WriteOptions {
            makedirs: self.makedirs.then(Permissions::default),
            tolerates_growth: true,
            ..self.target.options()
        };
        let mut draft = Draft::new(facts);
        let bytes = old.encode(&self.edit(old.as_str(), chunks));
        let changes = self.target.draft(&mut draft, bytes, &options)?;
        Ok(self.target.conclude(draft, changes))
    }

    fn claims(&self) -> Vec<Claim> {
        self.snippets.claims().chain(self.target.claims()).collect()
    }
}
