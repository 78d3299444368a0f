//! Chunks by key, for exact keys and for globs.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter;
use std::ops::Range;

use itertools::Itertools;
use push_value::fnmatch;

/// Kept in a few flat blocks, because with many states it is cache misses that take the time.
pub(super) struct Table<'a> {
    /// Each key's first entry.
    heads: HashMap<&'a str, usize>,
    entries: Vec<Row<'a>>,
    /// For globs, which need to try only the keys that start as they do.
    sorted: OnceCell<Sorted>,
}

struct Row<'a> {
    key: &'a str,
    chunk: usize,
    /// The next entry with this key.
    next: Option<usize>,
}

struct Sorted {
    /// All keys, end to end.
    text: String,
    /// Where a key is in `text`, and a chunk that has it.
    keys: Vec<(Range<usize>, usize)>,
}

impl<'a> Table<'a> {
    /// The chunks must come in rising order.
    pub(super) fn new(pairs: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let next = None;
        let mut entries = Vec::from_iter(pairs.map(|(key, chunk)| Row { key, chunk, next }));
        let mut heads = HashMap::with_capacity(entries.len());
        for (position, entry) in entries.iter_mut().enumerate().rev() {
            entry.next = heads.insert(entry.key, position);
        }
        Self { heads, entries, sorted: OnceCell::new() }
    }

    pub(super) fn exactly(&self, key: &str) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let first = self.heads.get(key).copied();
        iter::successors(first, |it| self.entries[*it].next).map(|it| self.entries[it].chunk)
    }

    /// In rising order.
    pub(super) fn matching(&self, pattern: &str) -> Vec<usize> {
        let Some(fixed) = pattern.find(['*', '?', '[']).map(|end| &pattern[..end]) else {
            return self.exactly(pattern).collect();
        };
        let Sorted { text, keys } = self.sorted.get_or_init(|| self.sort());
        let start = keys.partition_point(|(key, _)| &text[key.clone()] < fixed);
        let keys = keys[start..].iter().map(|(key, chunk)| (&text[key.clone()], *chunk));
        let keys = keys.take_while(|(key, _)| key.starts_with(fixed));
        let found = keys.filter_map(|(key, chunk)| fnmatch(pattern, key).then_some(chunk));
        found.sorted_unstable().dedup().collect()
    }

    fn sort(&self) -> Sorted {
        let mut text = String::new();
        let append = |entry: &Row| {
            text.push_str(entry.key);
            (text.len() - entry.key.len()..text.len(), entry.chunk)
        };
        let mut keys = self.entries.iter().map(append).collect_vec();
        keys.sort_unstable_by_key(|(key, _)| &text.as_bytes()[key.clone()]);
        Sorted { text, keys }
    }
}
