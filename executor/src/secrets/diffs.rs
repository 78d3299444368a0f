//! The secrets that a diff removes. They have left the pillar, so only their place gives them away.

use std::collections::HashMap;
use std::ops::Range;

use super::{SecretKeys, assignments};

pub(super) fn is_unified(text: &str) -> bool {
    text.starts_with("@@ -") || text.contains("\n@@ -")
}

/// A line that a diff adds or removes, without its sign.
struct Line<'a> {
    text: &'a str,
    start: usize,
}

/// An added line, around the secrets in it.
struct Surroundings<'a> {
    before: &'a str,
    after: &'a str,
}

/// `found` is where `diff` has known secrets, in order.
pub(super) fn former_secrets(
    diff: &str,
    found: &[Range<usize>],
    keys: &SecretKeys,
) -> Vec<Range<usize>> {
    let changes = changes(diff);
    let added = changes.iter().flat_map(|(_, added)| added);
    // A setting may move as it changes.
    let successors: HashMap<_, _> = added
        .filter_map(|line| line.surroundings(found))
        .filter_map(|new| Some((labels(new.before).next()?, new)))
        .collect();
    let mut former = Vec::new();
    for (removed, added) in &changes {
        let added: Vec<_> = added.iter().map(|line| line.surroundings(found)).collect();
        let adds_bare_secret =
            added.iter().flatten().any(|new| labels(new.before).next().is_none());
        for (position, line) in removed.iter().enumerate() {
            let namesake = labels(line.text).find_map(|label| successors.get(label));
            let opposite = added.get(position).filter(|_| added.len() == removed.len());
            match namesake.or(opposite.and_then(Option::as_ref)) {
                Some(new) => former.push(line.differing_from(new)),
                None if adds_bare_secret => former.push(line.at(0..line.text.len())),
                None => {}
            }
            former.extend(assignments::find(line.text.as_bytes(), keys).map(|it| line.at(it)));
        }
    }
    former.retain(|range| !range.is_empty());
    former
}

/// Each run of changed lines: those removed, and those added.
fn changes(diff: &str) -> Vec<(Vec<Line<'_>>, Vec<Line<'_>>)> {
    let mut changes = vec![(Vec::new(), Vec::new())];
    let mut start = 0;
    for whole in diff.split_inclusive('\n') {
        let line = || Line { text: whole[1..].trim_end(), start: start + 1 };
        match (whole.as_bytes()[0], changes.last_mut()) {
            // The header, and the remark about a missing line break.
            _ if matches!(whole.trim_end(), "---" | "+++") || whole.starts_with('\\') => {}
            (b'-', Some((removed, _))) => removed.push(line()),
            (b'+', Some((_, added))) => added.push(line()),
            _ => changes.push(Default::default()),
        }
        start += whole.len();
    }
    changes
}

/// What may name the setting that a line begins with: all up to a `=` or `:`, or its first word.
fn labels(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_start();
    let labels = [line.split_once(['=', ':']), line.split_once([' ', '\t'])];
    labels.into_iter().flatten().map(|(label, _)| label.trim_end())
}

impl<'a> Line<'a> {
    fn at(&self, range: Range<usize>) -> Range<usize> {
        self.start + range.start..self.start + range.end
    }

    fn surroundings(&self, found: &[Range<usize>]) -> Option<Surroundings<'a>> {
        let end = self.start + self.text.len();
        let from_here = &found[found.partition_point(|secret| secret.end <= self.start)..];
        let inside = &from_here[..from_here.partition_point(|secret| secret.start < end)];
        let before = inside.first()?.start.saturating_sub(self.start);
        let after = inside.last()?.end - self.start;
        Some(Surroundings {
            before: self.text.get(..before).unwrap_or_default(),
            after: self.text.get(after..).unwrap_or_default(),
        })
    }

    /// All but what it has in common with its successor at either end.
    fn differing_from(&self, new: &Surroundings) -> Range<usize> {
        let pairs = self.text.bytes().zip(new.before.bytes());
        let shared = self.text.floor_char_boundary(pairs.take_while(|(a, b)| a == b).count());
        let start = match shared == new.before.len() {
            true => shared,
            false => self.text[..shared].trim_end_matches(char::is_alphanumeric).len(),
        };
        let rest = &self.text[start..];
        self.at(start..start + rest.strip_suffix(new.after).unwrap_or(rest).len())
    }
}
