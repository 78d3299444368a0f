//! A growing set of secrets, and the search for them in text.

use parking_lot::{RwLock, RwLockReadGuard};
use std::collections::HashSet;
use std::mem::take;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::normal_form::{normal_form, origins};
use super::ranges::merged;
use super::spellings::{Reach, Spelling, spellings};

/// Bytes of spellings. A larger automaton outgrows the CPU's caches, and is slow to build.
const FULL_SIZE: usize = 160 << 10;

#[derive(Default)]
pub(crate) struct Known(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    secrets: HashSet<Vec<u8>>,
    /// Some are too short to be searched for.
    has_short: bool,
    /// Their spellings, and the normal forms of those. Most are their own normal form.
    spellings: Index,
}

/// An automaton cannot grow, and one rebuilt for each host would cost the square of the fleet.
/// So each that has room is more than twice the size of the next: there are few, and each is
/// seldom rebuilt.
#[derive(Default)]
struct Index(Vec<Searcher>);

struct Searcher {
    spellings: Vec<Spelling>,
    size: usize,
    /// `None` past the automaton's capacity, which is gigabytes. Everything is then hidden.
    automaton: Option<AhoCorasick>,
}

impl Known {
    pub(crate) fn learn(&self, secrets: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let secrets: Vec<_> = secrets.into_iter().collect();
        let secrets = secrets.iter().map(|secret| secret.as_ref().trim_ascii());
        // One lock throughout, or hosts that bring the same secrets at once would each index them.
        let mut contents = self.0.write();
        let mut new = HashSet::new();
        for secret in secrets.filter(|secret| !secret.is_empty()) {
            if contents.secrets.insert(secret.to_vec()) {
                contents.has_short |= Reach::of(secret) != Some(Reach::Anywhere);
                new.extend(spellings(secret).into_iter().flat_map(with_normal_form));
            }
        }
        contents.spellings.add(new);
    }

    pub(super) fn has_short(&self) -> bool {
        self.contents().has_short
    }

    pub(super) fn contains(&self, text: &[u8]) -> bool {
        self.contents().secrets.contains(text.trim_ascii())
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let contents = self.contents();
        if contents.spellings.0.is_empty() {
            return Vec::new();
        }
        let mut found = contents.spellings.find(text, |range| is_word(text, range));
        // A normal form has no white space, and so no words.
        let hits = merged(contents.spellings.find(&normal_form(text), |_| false));
        if !hits.is_empty() {
            found.extend(origins(text, &hits));
        }
        found
    }

    fn contents(&self) -> RwLockReadGuard<'_, Contents> {
        self.0.read()
    }
}

impl Index {
    fn add(&mut self, spellings: HashSet<Spelling>) {
        let (mut part, mut size) = (Vec::new(), 0);
        for spelling in spellings {
            size += spelling.text.len();
            part.push(spelling);
            if size >= FULL_SIZE {
                self.add_part(take(&mut part), take(&mut size));
            }
        }
        self.add_part(part, size);
    }

    fn add_part(&mut self, mut spellings: Vec<Spelling>, mut size: usize) {
        while let Some(smaller) =
            self.0.pop_if(|last| last.size <= 2 * size && last.size + size <= FULL_SIZE)
        {
            size += smaller.size;
            spellings.extend(smaller.spellings);
        }
        if size > 0 {
            let automaton = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(spellings.iter().map(|spelling| &spelling.text));
            self.0.push(Searcher { spellings, size, automaton: automaton.ok() });
        }
    }

    fn find(&self, text: &[u8], is_word: impl Fn(Range<usize>) -> bool) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for Searcher { spellings, automaton, .. } in &self.0 {
            let Some(automaton) = automaton else {
                return Vec::from_iter(Some(0..text.len()));
            };
            for hit in automaton.find_overlapping_iter(text) {
                if spellings[hit.pattern()].reach == Reach::Word && !is_word(hit.range()) {
                    continue;
                }
                match found.last_mut() {
                    Some(last) if last.contains(&hit.start()) => last.end = last.end.max(hit.end()),
                    _ => found.push(hit.range()),
                }
            }
        }
        found
    }
}

fn with_normal_form(spelling: Spelling) -> impl Iterator<Item = Spelling> {
    let text = normal_form(&spelling.text);
    let is_long = Reach::of(&text) == Some(Reach::Anywhere);
    is_long.then_some(Spelling { text, reach: Reach::Anywhere }).into_iter().chain([spelling])
}

fn is_word(text: &[u8], range: Range<usize>) -> bool {
    let neighbours = [text[..range.start].last(), text.get(range.end)];
    !neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::{Known, merged};

    #[test]
    fn secrets_that_fill_several_automata_are_all_found() {
        let known = Known::default();
        let secret = |number: usize| format!("secret-number-{number:06}");
        known.learn((0..5000).map(secret));
        assert!(known.contents().spellings.0.len() > 1);
        assert!((0..5000).all(|number| !known.find(secret(number).as_bytes()).is_empty()));
    }

    #[test]
    fn secrets_that_two_hosts_bring_at_once_are_indexed_once() {
        let size_after = |hosts| {
            let known = Known::default();
            let learn = || known.learn((0..2000).map(|number| format!("secret-{number:06}")));
            std::thread::scope(|scope| (0..hosts).for_each(|_| drop(scope.spawn(learn))));
            known.contents().spellings.0.iter().map(|searcher| searcher.size).sum::<usize>()
        };
        assert_eq!(size_after(2), size_after(1));
    }

    #[test]
    fn a_secret_for_each_host_makes_few_automata_and_all_are_found() {
        let known = Known::default();
        let secret = |host: usize| format!("secret-of-host-{host:04}");
        (0..500).for_each(|host| known.learn([secret(host)]));
        assert!(known.contents().spellings.0.len() <= 9);
        for host in 0..500 {
            let found = known.find(format!("<{}>", secret(host)).as_bytes());
            assert_eq!(merged(found), Vec::from_iter(Some(1..20)));
        }
    }
}
