//! Hosts with the same outcome, gathered into one block.

use std::sync::Arc;

use console::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use push_executor::Verdict;

use super::prose::Prose;
use super::view::{Body, View};
use super::wording::{style, urgency};
use crate::names::folded;
use crate::page::Page;
use crate::spool::{Spool, Text};

pub(super) struct Folding {
    prose: Prose,
    pub(super) spool: Spool,
    blocks: IndexMap<Likeness, Block>,
}

/// What the hosts of a block have in common. They may differ in a state's detail, such as a diff
/// with the host's name in it, and in why they gave no result.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    verdict: Verdict,
    heading: String,
    body: Option<Text>,
    /// Sorted, because parallel states start in any order.
    titles: Vec<Text>,
}

#[derive(Default)]
struct Block {
    hosts: Vec<Member>,
    bodies: Variants,
    /// By title, and by how many states before it had that title.
    states: IndexMap<(Text, usize), Variants>,
}

/// A host, after its place in the roster.
pub(super) type Member = (usize, Arc<str>);

/// The texts that hosts have for one thing.
#[derive(Default)]
pub(super) struct Variants(IndexMap<Text, Vec<Member>>);

impl Folding {
    pub(super) fn new(prose: Prose, spool: Spool) -> Self {
        Self { prose, spool, blocks: IndexMap::new() }
    }

    pub(super) fn add(&mut self, position: usize, host: Arc<str>, view: &View) {
        let Self { prose, spool, blocks } = self;
        let body = spool.keep(|page| prose.body(page, view));
        let states = view.states.iter().filter(|state| prose.mentions(state));
        let states = states.sorted_by_key(|state| state.verdict == Verdict::Failed).map(|state| {
            let title = spool.keep(|page| page.add(0, &style(state.verdict), prose.title(state)));
            (title, spool.keep(|page| prose.detail(page, state)))
        });
        let states = states.collect_vec();
        let likeness = Likeness {
            verdict: view.verdict,
            heading: prose.heading(view),
            body: Some(body).filter(|_| !matches!(view.body, Body::Unfinished(_))),
            titles: states.iter().map(|(title, _)| *title).sorted().collect(),
        };

        let (block, member) = (blocks.entry(likeness).or_default(), (position, host));
        let mut seen = IndexMap::<Text, usize>::new();
        for (title, detail) in states {
            let earlier = seen.entry(title).or_default();
            block.states.entry((title, *earlier)).or_default().add(detail, &member);
            *earlier += 1;
        }
        block.bodies.add(body, &member);
        block.hosts.push(member);
    }

    /// Prints the blocks whose verdict is `due`, the most urgent last, and forgets them.
    pub(super) fn print(&mut self, page: &mut Page, due: impl Fn(Verdict) -> bool) {
        let blocks = self.blocks.extract_if(.., |likeness, _| due(likeness.verdict));
        let blocks = blocks.sorted_by_cached_key(|(likeness, block)| {
            (urgency(likeness.verdict), block.hosts.iter().min().cloned())
        });
        for (Likeness { verdict, heading, .. }, block) in blocks {
            let line = format!("{}: {heading}", names(&block.hosts));
            page.add(0, &style(verdict).bold(), line.trim_end());
            block.bodies.print(&mut self.spool, page, 1);
            for ((title, _), details) in &block.states {
                self.spool.copy(*title, page, 1);
                details.print(&mut self.spool, page, 2);
            }
        }
    }
}

impl Variants {
    pub(super) fn add(&mut self, text: Text, member: &Member) {
        self.0.entry(text).or_default().push(member.clone());
    }

    /// In the order of their first hosts.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Text, &[Member])> {
        let variants = self.0.iter().map(|(text, hosts)| (*text, hosts.as_slice()));
        variants.sorted_by_cached_key(|(_, hosts)| hosts.iter().min().cloned())
    }

    fn print(&self, spool: &mut Spool, page: &mut Page, depth: usize) {
        let differ = self.0.len() > 1;
        for (text, hosts) in self.iter() {
            if differ {
                page.add(depth, &Style::new().bold(), format_args!("on {}:", names(hosts)));
            }
            spool.copy(text, page, depth + usize::from(differ));
        }
    }
}

pub(super) fn names(hosts: &[Member]) -> String {
    folded(&hosts.iter().sorted().map(|(_, host)| host).dedup().collect_vec())
}
