//! Regular expressions in the dialect of Python's `re`.

mod translate;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use fancy_regex::RegexBuilder;
use parking_lot::Mutex;

const MAX_BACKTRACKING: usize = 20_000_000;
const MAX_CACHED: usize = 512;
const MAX_RESULT_BYTES: usize = 1 << 30;

/// Compiling takes far longer than matching, and every host asks for the same patterns.
static CACHE: LazyLock<Mutex<HashMap<String, Regex>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("'{pattern}' is not a regular expression: {reason}")]
    Pattern { pattern: String, reason: String },
    #[error("bad replacement text: {0}")]
    Replacement(String),
    #[error("the regular expression gave up: {0}")]
    GaveUp(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub verbose: bool,
    pub ascii: bool,
}

impl Flags {
    /// From the sum of Python's constants, in which `re.MULTILINE` is 8.
    pub fn from_bits(bits: u32) -> Self {
        Self {
            ignore_case: bits & 2 != 0,
            multiline: bits & 8 != 0,
            dot_all: bits & 16 != 0,
            verbose: bits & 64 != 0,
            ascii: bits & 256 != 0,
        }
    }

    /// The constant that Python has for a name such as `IGNORECASE` or `i`.
    pub fn bit(name: &str) -> Option<u32> {
        Some(match name.to_uppercase().as_str() {
            "NOFLAG" => 0,
            "I" | "IGNORECASE" => 2,
            "M" | "MULTILINE" => 8,
            "S" | "DOTALL" => 16,
            "U" | "UNICODE" => 32,
            "X" | "VERBOSE" => 64,
            "A" | "ASCII" => 256,
            _ => return None,
        })
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Regex(Arc<fancy_regex::Regex>);

impl Regex {
    pub fn new(pattern: &str, flags: Flags) -> Result<Self, Error> {
        let cache = || CACHE.lock();
        let translated = translate::translate(pattern, flags);
        if let Some(regex) = cache().get(&translated) {
            return Ok(regex.clone());
        }
        let built = RegexBuilder::new(&translated).backtrack_limit(MAX_BACKTRACKING).build();
        let regex = Self(Arc::new(built.map_err(|error| Error::Pattern {
            pattern: pattern.to_owned(),
            reason: match error {
                fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
                other => other.to_string(),
            },
        })?));
        let mut cache = cache();
        if cache.len() == MAX_CACHED {
            cache.clear();
        }
        cache.insert(translated, regex.clone());
        Ok(regex)
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        self.search_from(text, 0)
    }

    /// Whether [`Self::search`] would find something.
    pub fn is_match(&self, text: &str) -> Result<bool, Error> {
        self.0.is_match(text).map_err(|error| Error::GaveUp(error.to_string()))
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// `re.finditer`.
    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>, Error>> {
        let mut position = Some(0);
        std::iter::from_fn(move || {
            let found = self.search_from(text, position.take()?).transpose()?;
            position =
                found.as_ref().ok().map(Match::range).and_then(|range| match range.is_empty() {
                    true => text[range.end..].chars().next().map(|c| range.end + c.len_utf8()),
                    false => Some(range.end),
                });
            Some(found)
        })
    }

    /// `re.subn`: the new text, and the number of replacements. A `limit` of 0 means none.
    pub fn replace(
        &self,
        text: &str,
        replacement: &str,
        limit: usize,
    ) -> Result<(String, usize), Error> {
        let pieces = self.read_replacement(replacement)?;
        let (mut result, mut done, mut count) = (String::new(), 0, 0);
        for found in self.matches(text).take(if limit == 0 { usize::MAX } else { limit }) {
            let found = found?;
            result.push_str(&text[done..found.range().start]);
            for (literal, group) in &pieces {
                result.push_str(literal);
                result.extend(group.and_then(|index| found.group(index)));
                if result.len() > MAX_RESULT_BYTES {
                    return Err(Error::GaveUp("the result is over 1 GiB".into()));
                }
            }
            (done, count) = (found.range().end, count + 1);
        }
        Ok((result + &text[done..], count))
    }

    fn search_from<'t>(&self, text: &'t str, position: usize) -> Result<Option<Match<'t>>, Error> {
        let captures = self.0.captures_from_pos(text, position);
        Ok(captures.map_err(|error| Error::GaveUp(error.to_string()))?.map(Match))
    }

    /// Runs of literal text, each with the group that follows it.
    fn read_replacement(&self, mut rest: &str) -> Result<Vec<(String, Option<usize>)>, Error> {
        let mut pieces = Vec::new();
        while let Some((before, escape)) = rest.split_once('\\') {
            let (literal, group, length) = self.read_escape(escape).map_err(Error::Replacement)?;
            pieces.push((before.chars().chain(literal).collect(), group));
            rest = &escape[length..];
        }
        pieces.push((rest.to_owned(), None));
        Ok(pieces)
    }

    /// What follows a backslash: a character or a group, and its length.
    fn read_escape(&self, escape: &str) -> Result<(Option<char>, Option<usize>, usize), String> {
        let group = |name: &str, length| {
            let by_name = || self.0.capture_names().position(|it| it == Some(name));
            let index =
                name.parse().ok().or_else(by_name).filter(|index| *index < self.0.captures_len());
            index
                .map(|index| (None, Some(index), length))
                .ok_or_else(|| format!("there is no group '{name}'"))
        };
        if let Some((c, length)) = translate::octal(escape, false) {
            return Ok((Some(c), None, length));
        }
        if let Some((name, _)) = escape.strip_prefix("g<").and_then(|it| it.split_once('>')) {
            return group(name, name.len() + 3);
        }
        let c = escape.chars().next().ok_or("it ends with a backslash")?;
        match "abfnrtv\\".find(c) {
            Some(index) => Ok(("\x07\x08\x0c\n\r\t\x0b\\".chars().nth(index), None, 1)),
            None if c.is_ascii_digit() => {
                let length = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
                group(&escape[..length], length)
            }
            None if c.is_ascii_alphabetic() => Err(format!("'\\{c}' means nothing")),
            None => Ok((Some('\\'), None, 0)),
        }
    }
}

#[derive(Debug)]
pub struct Match<'t>(fancy_regex::Captures<'t>);

impl<'t> Match<'t> {
    pub fn range(&self) -> Range<usize> {
        self.0.get(0).map_or(0..0, |whole| whole.range())
    }

    pub fn text(&self) -> &'t str {
        self.group(0).unwrap_or_default()
    }

    /// A group by its number, if it took part in the match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        self.0.get(index).map(|group| group.as_str())
    }

    /// All groups from the first.
    pub fn groups(&self) -> impl Iterator<Item = Option<&'t str>> {
        (1..self.0.len()).map(|index| self.group(index))
    }
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    let is_special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::{Flags, Regex};

    #[test]
    fn replaces_as_python_does() {
        for (pattern, replacement, text, expected) in [
            ("x*", "-", "abxd", "-a-b--d-"),
            ("b$", "!", "ab\n", "a!\n"),
            (r"b\Z", "!", "ab\n", "ab\n"),
            ("(?m)^", "# ", "a\nb", "# a\n# b"),
            (r"[[\]&&]\<{a}", "", "[<{a}&<{a}", ""),
            (r"(?P<n>a)(b)?(?P=n)", r"\g<n>\2\g<0>\.\n\101", "aa", "aaa\\.\nA"),
            ("(?x) a [ ] b # [ note", "-", "a b", "-"),
            (r"(?a)\w{,2}é", "-", "éabé", "--"),
        ] {
            let regex = Regex::new(pattern, Flags::default()).unwrap();
            assert_eq!(regex.replace(text, replacement, 0).unwrap().0, expected, "{pattern}");
        }
    }

    #[test]
    fn refuses_what_python_refuses() {
        assert!(Regex::new("(a", Flags::default()).is_err());
        let regex = Regex::new("(a)", Flags::default()).unwrap();
        for replacement in [r"\2", r"\g<x>", r"\d", "\\"] {
            assert!(regex.replace("", replacement, 0).is_err(), "{replacement}");
        }
    }
}
