//! One source of apt's, as sources.list(5) describes it.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct SourceEntry {
    pub(super) disabled: bool,
    /// `deb` or `deb-src`.
    pub(super) kind: String,
    /// By their names in the one-line format.
    pub(super) options: IndexMap<String, String>,
    pub(super) uri: String,
    pub(super) suite: String,
    pub(super) components: Vec<String>,
    pub(super) comment: String,
}

impl SourceEntry {
    /// A line that is commented out gives a disabled entry.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let active = line.strip_prefix('#').unwrap_or(line);
        let (fields, comment) = active.split_once('#').unwrap_or((active, ""));
        let (kind, rest) = fields.trim_start().split_once(char::is_whitespace)?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => ("", rest),
        };
        let option = |text: &str| {
            text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let mut words = rest.split_whitespace().map(str::to_owned);
        Some(Self {
            disabled: line.starts_with('#'),
            kind: ["deb", "deb-src"].contains(&kind).then(|| kind.to_owned())?,
            options: options.split_whitespace().map(option).collect::<Option<_>>()?,
            uri: words.next().filter(|uri| uri.contains(':'))?,
            suite: words.next()?,
            components: words.collect(),
            comment: comment.trim().to_owned(),
        })
    }

    /// Whether both name the same list of packages, at least in part.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let shares_component = self.components.iter().any(|name| other.components.contains(name));
        (&self.kind, self.place(), &self.suite) == (&other.kind, other.place(), &other.suite)
            && (self.components.is_empty() || shares_component)
    }

    /// Launchpad has moved its archives, and the old addresses still work.
    fn place(&self) -> String {
        self.uri
            .trim_end_matches('/')
            .replace("https://ppa.launchpadcontent.net/", "http://ppa.launchpad.net/")
    }

    pub(super) fn architectures(&self) -> Vec<&str> {
        self.options.get("arch").into_iter().flat_map(|list| list.split(',')).sorted().collect()
    }

    /// Whether apt makes the same of both.
    pub(super) fn means_the_same(&self, other: &Self) -> bool {
        self.overlaps(other)
            && (self.disabled, &self.options) == (other.disabled, &other.options)
            && self.components.iter().sorted().eq(other.components.iter().sorted())
    }
}

impl fmt::Display for SourceEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} ", if self.disabled { "# " } else { "" }, self.kind)?;
        if !self.options.is_empty() {
            write!(
                f,
                "[{}] ",
                self.options.iter().map(|(name, value)| format!("{name}={value}")).join(" ")
            )?;
        }
        write!(f, "{}", [&self.uri, &self.suite].into_iter().chain(&self.components).join(" "))?;
        if !self.comment.is_empty() {
            write!(f, " #{}", self.comment)?;
        }
        Ok(())
    }
}
