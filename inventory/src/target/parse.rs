//! The grammar of compound expressions: words between spaces, joined by `not`, `and` and `or`.

use std::iter::Peekable;
use std::net::IpAddr;
use std::vec;

use ipnet::IpNet;

use super::data::{Comparison, DataMatch};
use super::{Expression, Nodegroups, TargetError, compile_regex};

const MAX_DEPTH: usize = 100;
const MAX_WORDS: usize = 1_000_000;
const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

type Words<'a> = Peekable<vec::IntoIter<&'a str>>;
type Parsed = Result<Expression, TargetError>;

pub(super) struct Parser<'a> {
    nodegroups: &'a Nodegroups,
    /// Given on the command line, where words may be lists or bare group names.
    is_host: Option<&'a dyn Fn(&str) -> bool>,
    open_groups: Vec<String>,
    depth: usize,
    words_read: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        nodegroups: &'a Nodegroups,
        is_host: Option<&'a dyn Fn(&str) -> bool>,
    ) -> Self {
        Self { nodegroups, is_host, open_groups: Vec::new(), depth: 0, words_read: 0 }
    }

    pub(super) fn matcher(&mut self, name: &str, text: &str, delimiter: &str) -> Parsed {
        let data = |comparison| DataMatch::new(text, delimiter, comparison);
        Ok(match name {
            "compound" => self.compound(text.split_whitespace().collect())?,
            "nodegroup" => self.nodegroup(text)?,
            "glob" => Expression::Glob(text.to_owned()),
            "list" => Expression::List(
                text.split(',').filter(|id| !id.is_empty()).map(String::from).collect(),
            ),
            "pcre" => Expression::Regex(compile_regex(text)?.into()),
            "grain" => Expression::Grain(data(Comparison::Glob)?),
            "grain_pcre" => Expression::Grain(data(Comparison::Regex)?),
            "pillar" => Expression::Pillar(data(Comparison::Glob)?),
            "pillar_pcre" => Expression::Pillar(data(Comparison::Regex)?),
            "pillar_exact" => Expression::Pillar(data(Comparison::Exact)?),
            "ipcidr" => Expression::Subnet(subnet(text)?),
            _ => return Err(TargetError::UnknownMatcher(name.to_owned())),
        })
    }

    fn compound(&mut self, words: Vec<&str>) -> Parsed {
        let mut words = words.into_iter().peekable();
        let expression = self.any(&mut words)?;
        match words.next() {
            None => Ok(expression),
            Some(")") => Err(malformed("a ')' was never opened")),
            Some(word) => Err(malformed(format!("expected 'and' or 'or' before '{word}'"))),
        }
    }

    fn any(&mut self, words: &mut Words) -> Parsed {
        let mut parts = vec![self.all(words)?];
        while words.next_if_eq(&"or").is_some() {
            parts.push(self.all(words)?);
        }
        Ok(Expression::Any(parts))
    }

    fn all(&mut self, words: &mut Words) -> Parsed {
        let mut parts = vec![self.operand(words)?];
        // `a not b` means `a and not b`.
        while words.next_if_eq(&"and").is_some() || words.peek() == Some(&"not") {
            parts.push(self.operand(words)?);
        }
        Ok(Expression::All(parts))
    }

    fn operand(&mut self, words: &mut Words) -> Parsed {
        self.count(1)?;
        self.depth += 1;
        let operand = match words.next() {
            Some("not") => Expression::Not(self.operand(words)?.into()),
            Some("(") => {
                let inner = self.any(words)?;
                let closed = words.next_if_eq(&")");
                closed.ok_or_else(|| malformed("expected ')', with a space on each side"))?;
                inner
            }
            Some(word) if OPERATORS.contains(&word) => {
                return Err(malformed(format!("expected a target before '{word}'")));
            }
            Some(word) => self.word(word)?,
            None => return Err(malformed("expected a target at the end")),
        };
        self.depth -= 1;
        Ok(operand)
    }

    fn word(&mut self, word: &str) -> Parsed {
        if let Some((matcher, delimiter, text)) = split_prefix(word) {
            return self.matcher(matcher, text, delimiter);
        }
        let Some(is_host) = self.is_host else {
            return Ok(Expression::Glob(word.to_owned()));
        };
        if word.starts_with('(') || word.ends_with(')') {
            return Err(malformed("parentheses need a space on each side"));
        }
        let members = crate::host_names::split(word).map(|member| {
            let is_group = self.nodegroups.words(member).is_some() && self.open_groups.is_empty();
            match member {
                _ if is_host(member) => Ok(Expression::List([member.to_owned()].into())),
                _ if is_group => self.nodegroup(member),
                _ => Ok(Expression::Glob(member.to_owned())),
            }
        });
        members.collect::<Result<_, _>>().map(Expression::Any)
    }

    fn nodegroup(&mut self, name: &str) -> Parsed {
        let unknown = || TargetError::UnknownNodegroup(name.to_owned());
        let words = self.nodegroups.words(name).ok_or_else(unknown)?;
        self.count(words.len())?;
        if self.open_groups.iter().any(|open| open == name) {
            return Err(malformed(format!("the nodegroup '{name}' includes itself")));
        }
        let is_plain = |word: &String| {
            !(OPERATORS.contains(&word.as_str()) || word.contains('*'))
                && split_prefix(word).is_none()
        };
        if words.iter().all(is_plain) {
            let text = words.join(",");
            let is_regex = text.contains(['(', ')', '[', ']', '{', '}', '\\', '?']);
            return self.matcher(if is_regex { "pcre" } else { "list" }, &text, ":");
        }
        self.open_groups.push(name.to_owned());
        let expression = self.compound(words.iter().map(String::as_str).collect());
        self.open_groups.pop();
        expression
    }

    fn count(&mut self, words: usize) -> Result<(), TargetError> {
        self.words_read += words;
        if self.depth > MAX_DEPTH || self.words_read > MAX_WORDS {
            return Err(malformed(format!(
                "a target is limited to {MAX_DEPTH} levels and {MAX_WORDS} words"
            )));
        }
        Ok(())
    }
}

/// The matcher, the delimiter and the rest of `G@os:Debian` or `G|@os|Debian`.
fn split_prefix(word: &str) -> Option<(&str, &str, &str)> {
    let (prefix, text) = word.split_once('@')?;
    let (letter, delimiter) = prefix.split_at_checked(1)?;
    let matcher = match (letter, delimiter.chars().count()) {
        ("G", 0 | 1) => "grain",
        ("P", 0 | 1) => "grain_pcre",
        ("I", 0 | 1) => "pillar",
        ("J", 0 | 1) => "pillar_pcre",
        ("L", 0) => "list",
        ("E", 0) => "pcre",
        ("S", 0) => "ipcidr",
        ("N", 0) => "nodegroup",
        ("R" | "T" | "M", 0) => prefix,
        _ => return None,
    };
    let delimiter = if delimiter.is_empty() { ":" } else { delimiter };
    Some((matcher, delimiter, text))
}

fn subnet(text: &str) -> Result<IpNet, TargetError> {
    let parsed = match text.split_once('/') {
        None => text.parse::<IpAddr>().ok().map(IpNet::from),
        Some((address, mask)) => match (address.parse(), mask.parse()) {
            (Ok(address), Ok(mask)) => IpNet::with_netmask(address, mask).ok(),
            _ => text.parse().ok(),
        },
    };
    parsed.ok_or_else(|| malformed(format!("'{text}' is not an address or a subnet")))
}

fn malformed(message: impl Into<String>) -> TargetError {
    TargetError::Malformed(message.into())
}
