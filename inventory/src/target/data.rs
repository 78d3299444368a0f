//! Matching `path:pattern` against grains or pillar.

use std::collections::HashMap;

use fancy_regex::Regex;
use push_value::{Map, Value, fnmatch};

use super::{TargetError, compile_regex, matches_at_start};
use crate::lookup;

const MAX_DELIMITERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// Values may hold the delimiter too, so every way to split the text into a path and a pattern is
/// tried. Case is ignored in patterns.
#[derive(Clone, Debug)]
pub(super) struct DataMatch {
    text: String,
    delimiter: String,
    comparison: Comparison,
    /// Every tail of `text` that is a regular expression, compiled once for all hosts.
    regexes: HashMap<String, Regex>,
}

impl DataMatch {
    pub(super) fn new(
        text: &str,
        delimiter: &str,
        comparison: Comparison,
    ) -> Result<Self, TargetError> {
        if !(1..=MAX_DELIMITERS).contains(&splits(text, delimiter).count()) {
            return Err(TargetError::Malformed(format!(
                "'{text}' must be KEY{delimiter}VALUE, with at most {MAX_DELIMITERS} keys"
            )));
        }
        let mut regexes = HashMap::new();
        if comparison == Comparison::Regex {
            let mut failure = None;
            for (_, tail) in splits(text, delimiter).chain(splits(text, ":")) {
                match compile_regex(&format!("(?i){tail}")) {
                    Ok(regex) => drop(regexes.insert(tail.to_owned(), regex)),
                    Err(error) => failure = Some(error),
                }
            }
            failure.filter(|_| regexes.is_empty()).map_or(Ok(()), Err)?;
        }
        Ok(Self { text: text.to_owned(), delimiter: delimiter.to_owned(), comparison, regexes })
    }

    /// `None` for the wildcard.
    pub(super) fn top_key(&self) -> Option<&str> {
        self.text.split(&self.delimiter).next().filter(|key| *key != "*")
    }

    pub(super) fn matches(&self, data: &Map) -> bool {
        self.matches_under(data, &self.text, &self.delimiter)
    }

    fn matches_under(&self, data: &Map, text: &str, delimiter: &str) -> bool {
        splits(text, delimiter).any(|(path, pattern)| {
            if path == "*" {
                return self.matches_any_child(data, pattern);
            }
            let mut keys = path.split(delimiter);
            let top = keys.next().and_then(|key| lookup::member(data, key));
            let found = top.and_then(|top| keys.try_fold(top, lookup::step));
            found.is_some_and(|value| self.matches_value(value, pattern))
        })
    }

    fn matches_value(&self, value: &Value, pattern: &str) -> bool {
        match value {
            Value::Map(map) => !map.is_empty() && self.matches_map(map, pattern),
            Value::List(items) => items.iter().any(|item| {
                item.as_map().is_some_and(|map| self.matches_map(map, pattern))
                    || self.compare(item, pattern)
            }),
            scalar => self.compare(scalar, pattern),
        }
    }

    fn matches_map(&self, map: &Map, pattern: &str) -> bool {
        match pattern.strip_prefix("*:") {
            Some(rest) => self.matches_any_child(map, rest),
            None => self.matches_key_or_path(map, pattern),
        }
    }

    fn matches_key_or_path(&self, map: &Map, pattern: &str) -> bool {
        pattern == "*"
            || map.contains_key(pattern)
            || map.keys().any(|key| self.compare(key, pattern))
            || self.matches_under(map, pattern, ":")
    }

    fn matches_any_child(&self, map: &Map, pattern: &str) -> bool {
        let matches = |child: &Value| match child {
            Value::Map(inner) => self.matches_map(inner, pattern),
            Value::List(items) => items.iter().any(|item| self.compare(item, pattern)),
            scalar => self.compare(scalar, pattern),
        };
        self.matches_key_or_path(map, pattern) || map.values().any(matches)
    }

    fn compare(&self, value: &Value, pattern: &str) -> bool {
        let value = value.to_string().to_lowercase();
        match self.comparison {
            Comparison::Glob => fnmatch(&pattern.to_lowercase(), &value),
            Comparison::Exact => value == pattern.to_lowercase(),
            Comparison::Regex => {
                let regex = self.regexes.get(pattern);
                regex.is_some_and(|regex| matches_at_start(regex, &value))
            }
        }
    }
}

fn splits<'a>(text: &'a str, delimiter: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let cuts = text.match_indices(delimiter);
    cuts.map(|(at, cut)| (&text[..at], &text[at + cut.len()..]))
}
