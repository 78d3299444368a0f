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
    spellings: Index,
    normal_forms: Index,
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
        let secrets = secrets.into_iter().map(|secret| secret.as_ref().trim_ascii().to_vec());
        let new: HashSet<_> = secrets.filter(|it| !it.is_empty() && !self.contains(it)).collect();
        if new.is_empty() {
            return;
        }
        let spellings: Vec<_> = new.iter().flat_map(|secret| spellings(secret)).collect();
        let forms: HashSet<_> = spellings.iter().map(|it| normal_form(&it.text)).collect();
        let forms = forms.into_iter().filter(|form| Reach::of(form) == Some(Reach::Anywhere));
        let forms = forms.map(|text| Spelling { text, reach: Reach::Anywhere }).collect();

        let mut contents = self.0.write();
        contents.has_short |= new.iter().any(|secret| Reach::of(secret) != Some(Reach::Anywhere));
        contents.secrets.extend(new);
        contents.spellings.add(spellings);
        contents.normal_forms.add(forms);
    }

    pub(super) fn has_short(&self) -> bool {
        self.contents().has_short
    }

    pub(super) fn contains(&self, text: &[u8]) -> bool {
        self.contents().secrets.contains(text.trim_ascii())
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let contents = self.contents();
        let mut found = contents.spellings.find(text);
        if !contents.normal_forms.0.is_empty() {
            let hits = merged(contents.normal_forms.find(&normal_form(text)));
            if !hits.is_empty() {
                found.extend(origins(text, &hits));
            }
        }
        found
    }

    fn contents(&self) -> RwLockReadGuard<'_, Contents> {
        self.0.read()
    }
}

impl Index {
    fn add(&mut self, spellings: Vec<Spelling>) {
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

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for Searcher { spellings, automaton, .. } in &self.0 {
            let Some(automaton) = automaton else {
                return Vec::from_iter(Some(0..text.len()));
            };
            for hit in automaton.find_overlapping_iter(text) {
                if spellings[hit.pattern()].reach == Reach::Word && !is_word(text, hit.range()) {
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
