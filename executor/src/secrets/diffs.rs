//! Redacting diffs. An old secret has left the pillar, so only its place gives it away.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use push_compiler::FileChange;

use super::ranges::{by_line, merged, shifted};
use super::spellings::Reach;
use super::{Secrets, assignments};

type Ranges = Vec<Range<usize>>;
/// The lines of a file that have secrets, and where.
type SecretLines<'a> = HashMap<&'a str, Ranges>;

pub(super) fn is_unified(text: &str) -> bool {
    text.starts_with("@@ -") || text.contains("\n@@ -")
}

/// What the whole files told of the diffs that states have made, which show only a few lines.
#[derive(Default)]
pub(super) struct HiddenLines {
    /// By the hunk's header, the line's sign and its text.
    ranges: HashMap<(String, u8, String), Ranges>,
    /// What was hidden of removed lines. States also report such values on their own.
    pub(super) values: HashSet<Vec<u8>>,
}

/// A line of a hunk.
struct Line<'a> {
    header: &'a str,
    sign: u8,
    text: &'a str,
    /// Of `text`, in the diff.
    start: usize,
}

impl Secrets {
    /// Works out what to hide of a diff while the files are at hand.
    pub(super) fn learn_change(&self, change: &FileChange) {
        let lines = lines(change.diff);
        let hidden = self.hidden(&lines, [change.old, change.new], change.is_private);
        let mut all = self.0.hidden_lines.lock();
        for (line, ranges) in lines.iter().zip(hidden).filter(|(_, ranges)| !ranges.is_empty()) {
            let removed = ranges.iter().filter(|_| line.sign == b'-');
            all.values.extend(removed.map(|range| line.text.as_bytes()[range.clone()].to_vec()));
            let known = all.ranges.entry(line.key()).or_default();
            *known = merged([std::mem::take(known), ranges].concat());
        }
    }

    /// Where a text with a diff in it has secrets, old or new. The signs of its lines stay.
    pub(super) fn find_in_diff(&self, text: &str) -> Ranges {
        let lines = lines(text);
        let side = |other| -> String {
            lines.iter().filter(|it| it.sign != other).flat_map(|it| [it.text, "\n"]).collect()
        };
        let mut found = Vec::new();
        for (line, ranges) in
            lines.iter().zip(self.hidden(&lines, [&side(b'+'), &side(b'-')], false))
        {
            found.extend(ranges.iter().map(|range| shifted(range, line.start)));
        }
        for range in self.find(text.as_bytes()) {
            found.extend(by_line(text.as_bytes(), range).map(|mut part| {
                let is_sign = lines.binary_search_by_key(&(part.start + 1), |it| it.start).is_ok();
                part.start += usize::from(is_sign);
                part
            }));
        }
        let all = self.0.hidden_lines.lock();
        for line in &lines {
            let ranges = all.ranges.get(&line.key()).into_iter().flatten();
            found.extend(ranges.map(|range| shifted(range, line.start)));
        }
        found.retain(|range| !range.is_empty());
        found
    }

    /// What to hide of each line.
    fn hidden(&self, lines: &[Line], files: [&str; 2], is_private: bool) -> Vec<Ranges> {
        let [old, new] = files.map(|file| self.secret_lines(file));
        let added = lines.iter().filter(|line| line.sign == b'+');
        let mut successors = HashMap::new();
        let mut adds_bare_secret = false;
        for line in added {
            let secrets = new.get(line.text).map_or(&[][..], Vec::as_slice);
            let before = secrets.first().map_or(line.text.len(), |first| first.start);
            let label = labels(line.text.get(..before).unwrap_or_default()).next();
            adds_bare_secret |= label.is_none() && !secrets.is_empty();
            // Of several with one label, one with a secret counts.
            if let Some(label) =
                label.filter(|it| !secrets.is_empty() || !successors.contains_key(it))
            {
                successors.insert(label, (line.text, secrets));
            }
        }
        let has_secret =
            !old.is_empty() || !new.is_empty() || files.iter().any(|it| self.assigns_secret(it));

        let hide = |line: &Line| {
            let own = if line.sign == b'+' { &new } else { &old }.get(line.text);
            let mut ranges = own.cloned().unwrap_or_default();
            let assigned =
                assignments::find(line.text.as_bytes(), &self.0.keys).collect::<Ranges>();
            let successor =
                labels(line.text).find_map(|label| Some((label, successors.get(label)?)));
            let follows_secret = successor.is_some_and(|(_, (_, secrets))| !secrets.is_empty());
            let is_suspect = match line.sign {
                b'+' => false,
                b'-' => is_private || has_secret,
                _ => is_private || adds_bare_secret || follows_secret,
            };
            if is_suspect && line.text.contains(char::is_alphanumeric) && !is_boundary(line.text) {
                ranges.extend(match successor {
                    Some((_, (text, [first, .., last] | [first @ last]))) => {
                        let (before, after) = (text.get(..first.start), text.get(last.end..));
                        Some(line.differing_from(before.unwrap_or(""), after.unwrap_or("")))
                    }
                    Some((label, _)) => Some(line.after(label)).filter(|value| {
                        is_private || Reach::of(line.text[value.clone()].as_bytes()).is_some()
                    }),
                    None => Some(match (labels(line.text).next(), assigned.first()) {
                        (Some(label), Some(_)) if self.0.keys.is_secret(label) => line.after(label),
                        _ => line.after(""),
                    }),
                });
            }
            // An edit in place copies the rest of an old line into the new one.
            let is_old = |value: &Range<usize>| {
                line.sign != b'+'
                    || line
                        .text
                        .get(value.clone())
                        .is_some_and(|it| it.len() >= 6 && files[0].contains(it))
            };
            let is_shown = |value: &Range<usize>| {
                line.sign != b'-' && Reach::of(&line.text.as_bytes()[value.clone()]).is_none()
            };
            ranges.extend(assigned.into_iter().filter(|it| is_old(it) && !is_shown(it)));
            ranges.retain(|range| !range.is_empty());
            merged(ranges)
        };
        let mut hidden: Vec<_> = lines.iter().map(hide).collect();
        if is_private {
            hide_carried_over(lines, &mut hidden);
        }
        hidden
    }

    fn secret_lines<'a>(&self, file: &'a str) -> SecretLines<'a> {
        let found = merged(self.find(file.as_bytes()));
        let mut parts = found.into_iter().flat_map(|it| by_line(file.as_bytes(), it)).peekable();
        let mut lines = SecretLines::new();
        for (start, whole) in split(file) {
            while let Some(part) = parts.next_if(|part| part.start < start + whole.len()) {
                let ranges = lines.entry(whole.trim_ascii_end()).or_default();
                ranges.push(part.start - start..part.end - start);
            }
        }
        lines.values_mut().for_each(|ranges| *ranges = merged(std::mem::take(ranges)));
        lines
    }

    /// Whether it has a line such as `password = hunter22`, with a value that push was not told of.
    fn assigns_secret(&self, file: &str) -> bool {
        let lines = file.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
        lines.map(str::as_bytes).any(|line| {
            assignments::find(line, &self.0.keys).any(|value| Reach::of(&line[value]).is_some())
        })
    }
}

/// An edit that moves a line, comments it out or changes a part of it repeats the old words.
fn hide_carried_over(lines: &[Line], hidden: &mut [Ranges]) {
    let removed = lines.iter().zip(&*hidden).filter(|(line, _)| line.sign == b'-');
    let parts =
        removed.flat_map(|(line, all)| all.iter().filter_map(|it| line.text.get(it.clone())));
    let old: HashSet<&str> = parts.flat_map(words).map(|(_, word)| word).collect();
    for (line, ranges) in lines.iter().zip(hidden).filter(|(line, _)| line.sign == b'+') {
        let repeated = words(line.text).filter(|(_, word)| old.contains(word));
        let repeated = repeated.map(|(start, word)| start..start + word.len());
        ranges.extend(repeated.reduce(|first, last| first.start..last.end));
    }
}

/// Those that are long enough to be secrets, each with its offset.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = line
        .split([' ', '\t', '=', ':', ',', ';', '"', '\'', '#', '@'])
        .scan(0, |next, word| Some((std::mem::replace(next, *next + word.len() + 1), word)));
    all.filter(|(_, word)| Reach::of(word.as_bytes()).is_some())
}

/// Each line with its offset. A lone carriage return ends one too, as it does in a state's diff.
fn split(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive(['\n', '\r'])
        .scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

fn lines(diff: &str) -> Vec<Line<'_>> {
    let (mut header, mut lines) = (None, Vec::new());
    for (start, whole) in split(diff) {
        match (whole.as_bytes()[0], header) {
            _ if whole.starts_with("@@ -") => header = Some(whole.trim_ascii_end()),
            (sign @ (b'-' | b'+' | b' '), Some(header)) => {
                lines.push(Line {
                    header,
                    sign,
                    text: whole[1..].trim_ascii_end(),
                    start: start + 1,
                });
            }
            (b'\\' | b'\n', _) => {}
            _ => header = None,
        }
    }
    lines
}

/// What may name the setting that a line begins with: all up to a `=` or `:`, or its first word.
fn labels(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_start();
    let labels = [line.split_once(['=', ':']), line.split_once([' ', '\t'])];
    labels.into_iter().flatten().map(|(label, _)| label.trim_end())
}

fn is_boundary(line: &str) -> bool {
    let label = line.trim_start().strip_prefix("-----").and_then(|it| it.strip_suffix("-----"));
    label.is_some_and(|label| label.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b' '))
}

impl Line<'_> {
    fn key(&self) -> (String, u8, String) {
        (self.header.to_owned(), self.sign, self.text.to_owned())
    }

    /// The value that follows its label, if it has one.
    fn after(&self, label: &str) -> Range<usize> {
        let rest = &self.text.trim_start()[label.len()..];
        let value =
            if label.is_empty() { rest } else { rest.trim_start_matches([' ', '\t', '=', ':']) };
        self.text.len() - value.len()..self.text.len()
    }

    /// All but what it has in common with the text `before` and `after` its successor's secrets.
    fn differing_from(&self, before: &str, after: &str) -> Range<usize> {
        let pairs = self.text.bytes().zip(before.bytes());
        let shared = self.text.floor_char_boundary(pairs.take_while(|(a, b)| a == b).count());
        let start = match shared == before.len() {
            true => shared,
            false => self.text[..shared].trim_end_matches(char::is_alphanumeric).len(),
        };
        let rest = &self.text[start..];
        start..start + rest.strip_suffix(after).unwrap_or(rest).len()
    }
}
