//! The error for names in a target that no host has.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

/// Looking for a similar name costs a pass over the roster, so only this many are spelled out.
const MAX_SHOWN: usize = 10;

/// Names that the roster lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownHosts {
    /// Each with the known name that may have been meant.
    shown: Vec<(String, Option<String>)>,
    omitted: usize,
}

impl UnknownHosts {
    pub(crate) fn new(names: &[&str], known: &[&str]) -> Self {
        let shown = names.iter().take(MAX_SHOWN);
        Self {
            shown: shown.map(|name| (name.to_string(), most_similar(name, known))).collect(),
            omitted: names.len().saturating_sub(MAX_SHOWN),
        }
    }

    pub fn has_suggestion(&self) -> bool {
        self.shown.iter().any(|(_, suggestion)| suggestion.is_some())
    }
}

impl Display for UnknownHosts {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = self.shown.iter().format_with(", ", |(name, suggestion), f| match suggestion {
            Some(other) => f(&format_args!("'{name}' (did you mean '{other}'?)")),
            None => f(&format_args!("'{name}'")),
        });
        write!(f, "no host matches {names}")?;
        if self.omitted > 0 {
            write!(f, " and {} more", self.omitted)?;
        }
        Ok(())
    }
}

impl std::error::Error for UnknownHosts {}

/// A name with a few letters changed, or the same one with or without its domain.
fn most_similar(name: &str, known: &[&str]) -> Option<String> {
    let name = name.to_lowercase();
    let tolerance = (name.chars().count() / 3).clamp(1, 3);
    let qualifies = |long: &str, short: &str| {
        long.strip_prefix(short).is_some_and(|domain| domain.starts_with('.'))
    };
    let distance = |other: &str| match other.to_lowercase() {
        other if qualifies(&other, &name) || qualifies(&name, &other) => 0,
        other => strsim::osa_distance(&name, &other),
    };
    let near = known.iter().map(|other| (distance(other), other)).filter(|it| it.0 <= tolerance);
    near.min_by_key(|(distance, _)| *distance).map(|(_, other)| other.to_string())
}
