use push_compiler::regex::{Flags, Regex};
use push_value::fnmatch;

use crate::args::Arguments;

/// `include_pat` or `exclude_pat`: globs, or regular expressions after `E@`.
#[derive(Clone, Default)]
pub(super) struct Patterns(Vec<Pattern>);

#[derive(Clone)]
enum Pattern {
    Glob(String),
    Regex(Regex),
}

impl Patterns {
    pub(super) fn parse(
        arguments: &mut Arguments,
        name: &'static str,
        about: &'static str,
    ) -> Self {
        let mut patterns = Vec::new();
        for text in arguments.list(name, about).into_iter().filter(|text| !text.is_empty()) {
            match text.strip_prefix("E@").map(|text| Regex::new(text, Flags::default())) {
                None => patterns.push(Pattern::Glob(text)),
                Some(Ok(regex)) => patterns.push(Pattern::Regex(regex)),
                Some(Err(error)) => arguments.reject(name, format!("`{name}`: {error}")),
            }
        }
        Self(patterns)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn matches(&self, relative_path: &str) -> bool {
        self.0.iter().any(|pattern| match pattern {
            Pattern::Glob(glob) => fnmatch(glob, relative_path),
            Pattern::Regex(regex) => regex.is_match(relative_path).unwrap_or(false),
        })
    }
}
