//! The texts that hosts have for one thing, such as a state's detail.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::ui::host_ranges::{MAX_UNFOLDED, folded};
use crate::ui::spool::{Spool, Text};

/// Stands for each host's own id, in a text that many have but for that.
const ID_PLACEHOLDER: &str = "{host}";
const LONGEST_TEMPLATE: usize = 1 << 16;

/// A host, after its place in the roster.
pub(crate) type RankedHost = (usize, Arc<str>);

#[derive(Default)]
pub(crate) struct Variants(IndexMap<Text, Vec<RankedHost>>);

impl Variants {
    pub(crate) fn add(&mut self, text: Text, ranked: &RankedHost) {
        self.0.entry(text).or_default().push(ranked.clone());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(text, hosts)| self.0.entry(text).or_default().extend(hosts));
    }

    /// Each text with its hosts, in the order of the first of them.
    pub(crate) fn grouped(&self, spool: &mut Spool) -> Vec<(Text, Vec<RankedHost>)> {
        let variants = self.0.iter().map(|(text, hosts)| (*text, hosts.clone()));
        let fold_key = |(text, hosts): &(Text, Vec<RankedHost>)| match &hosts[..] {
            [(_, host)] if self.0.len() > MAX_UNFOLDED => Some(template(spool, *text, host)),
            _ => None,
        };
        let (apart, alike) = group_alike(variants, fold_key);
        let merged = alike
            .into_iter()
            .map(|(text, all)| (text, all.into_iter().flat_map(|it| it.1).collect()));
        let variants = apart.into_iter().chain(merged);
        variants.sorted_by_cached_key(|(_, hosts)| hosts.iter().min().cloned()).collect()
    }
}

/// Splits items into those that stay apart, and the groups that are large enough to be worth folding.
pub(crate) fn group_alike<T, K: std::hash::Hash + Eq>(
    items: impl Iterator<Item = T>,
    mut fold_key: impl FnMut(&T) -> Option<K>,
) -> (Vec<T>, IndexMap<K, Vec<T>>) {
    let (mut apart, mut groups) = (Vec::new(), IndexMap::<K, Vec<T>>::new());
    for item in items {
        match fold_key(&item) {
            Some(key) => groups.entry(key).or_default().push(item),
            None => apart.push(item),
        }
    }
    apart
        .extend(groups.extract_if(.., |_, all| all.len() <= MAX_UNFOLDED).flat_map(|(_, all)| all));
    (apart, groups)
}

/// The text with a mark wherever the host's id stands as a word. Nothing is lost by that, since a
/// text that has the mark already is left alone.
pub(crate) fn template(spool: &mut Spool, text: Text, host: &str) -> Text {
    let exact = spool.read(text, LONGEST_TEMPLATE);
    let Some(exact) = exact.filter(|it| !it.contains(ID_PLACEHOLDER)) else { return text };
    spool.keep(|page| {
        let mut copied = 0;
        for (start, _) in exact.match_indices(host) {
            let (before, after) = (&exact[..start], &exact[start + host.len()..]);
            if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
            {
                page.raw(format_args!("{}{ID_PLACEHOLDER}", &before[copied..]));
                copied = start + host.len();
            }
        }
        page.raw(&exact[copied..]);
    })
}

pub(crate) fn names(hosts: &[RankedHost]) -> String {
    folded(&hosts.iter().sorted().map(|(_, host)| host).dedup().collect_vec())
}
