//! The texts that hosts have for one thing, such as a state's detail.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::names::{SPELLED_OUT, folded};
use crate::spool::{Spool, Text};

/// Stands for each host's own id, in a text that many have but for that.
const OWN_ID: &str = "{host}";
const LONGEST_TEMPLATE: usize = 1 << 16;

/// A host, after its place in the roster.
pub(super) type Member = (usize, Arc<str>);

#[derive(Default)]
pub(super) struct Variants(IndexMap<Text, Vec<Member>>);

impl Variants {
    pub(super) fn add(&mut self, text: Text, member: &Member) {
        self.0.entry(text).or_default().push(member.clone());
    }

    pub(super) fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(text, hosts)| self.0.entry(text).or_default().extend(hosts));
    }

    /// Each text with its hosts, in the order of the first of them.
    pub(super) fn grouped(&self, spool: &mut Spool) -> Vec<(Text, Vec<Member>)> {
        let variants = self.0.iter().map(|(text, hosts)| (*text, hosts.clone()));
        let likeness = |(text, hosts): &(Text, Vec<Member>)| match &hosts[..] {
            [(_, host)] if self.0.len() > SPELLED_OUT => Some(template(spool, *text, host)),
            _ => None,
        };
        let (apart, alike) = gather(variants, likeness);
        let merged = alike
            .into_iter()
            .map(|(text, all)| (text, all.into_iter().flat_map(|it| it.1).collect()));
        let variants = apart.into_iter().chain(merged);
        variants.sorted_by_cached_key(|(_, hosts)| hosts.iter().min().cloned()).collect()
    }
}

/// Splits items into those that stay apart, and the groups that are large enough to be worth folding.
pub(super) fn gather<T, K: std::hash::Hash + Eq>(
    items: impl Iterator<Item = T>,
    mut likeness: impl FnMut(&T) -> Option<K>,
) -> (Vec<T>, IndexMap<K, Vec<T>>) {
    let (mut apart, mut groups) = (Vec::new(), IndexMap::<K, Vec<T>>::new());
    for item in items {
        match likeness(&item) {
            Some(key) => groups.entry(key).or_default().push(item),
            None => apart.push(item),
        }
    }
    apart.extend(groups.extract_if(.., |_, all| all.len() <= SPELLED_OUT).flat_map(|(_, all)| all));
    (apart, groups)
}

/// The text with a mark wherever the host's id stands as a word. Nothing is lost by that, since a
/// text that has the mark already is left alone.
pub(super) fn template(spool: &mut Spool, text: Text, host: &str) -> Text {
    let exact = spool.read(text, LONGEST_TEMPLATE);
    let Some(exact) = exact.filter(|it| !it.contains(OWN_ID)) else { return text };
    spool.keep(|page| {
        let mut copied = 0;
        for (start, _) in exact.match_indices(host) {
            let (before, after) = (&exact[..start], &exact[start + host.len()..]);
            if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
            {
                page.raw(format_args!("{}{OWN_ID}", &before[copied..]));
                copied = start + host.len();
            }
        }
        page.raw(&exact[copied..]);
    })
}

pub(super) fn names(hosts: &[Member]) -> String {
    folded(&hosts.iter().sorted().map(|(_, host)| host).dedup().collect_vec())
}
