//! Hosts with the same outcome, gathered into one block.

use std::sync::Arc;

use console::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use push_executor::Verdict;

use super::prose::Prose;
use super::variants::{Member, Variants, gather, names, template};
use super::view::{Body, View};
use super::wording::{style, urgency};
use crate::names::SPELLED_OUT;
use crate::page::Page;
use crate::spool::{Spool, Text};

pub(super) struct Folding {
    prose: Prose,
    pub(super) spool: Spool,
    blocks: IndexMap<Likeness, Block>,
}

/// What the hosts of a block have in common. They may differ in a state's detail, such as a diff
/// with the host's name in it, and in why they gave no result.
#[derive(Clone, PartialEq, Eq, Hash)]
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
        let blocks = merged(blocks.collect(), &mut self.spool).into_iter().sorted_by_cached_key(
            |(likeness, block)| (urgency(likeness.verdict), block.hosts.iter().min().cloned()),
        );
        for (Likeness { verdict, heading, .. }, block) in blocks {
            let line = format!("{}: {heading}", names(&block.hosts));
            // What a function returned to a step does not tell whether it worked.
            let colour = if heading.is_empty() { Style::new() } else { style(verdict) };
            page.add(0, &colour.bold(), line.trim_end());
            print_variants(&block.bodies, &mut self.spool, page, 1);
            for ((title, _), details) in &block.states {
                self.spool.copy(*title, page, 1);
                print_variants(details, &mut self.spool, page, 2);
            }
        }
    }
}

/// Joins the blocks of single hosts whose states differ only by having the host's id in theirs.
fn merged(blocks: Vec<(Likeness, Block)>, spool: &mut Spool) -> Vec<(Likeness, Block)> {
    if blocks.len() <= SPELLED_OUT {
        return blocks;
    }
    let (mut apart, alike) = gather(blocks.into_iter(), |(likeness, block)| {
        let [(_, host)] = &block.hosts[..] else { return None };
        let titles = likeness.titles.iter().map(|title| template(spool, *title, host));
        Some(Likeness { titles: titles.sorted().collect(), ..likeness.clone() })
    });
    for (likeness, blocks) in alike {
        let mut whole = Block::default();
        for (_, Block { hosts, bodies, states }) in blocks {
            for ((title, earlier), details) in states {
                let title = template(spool, title, &hosts[0].1);
                whole.states.entry((title, earlier)).or_default().absorb(details);
            }
            whole.bodies.absorb(bodies);
            whole.hosts.extend(hosts);
        }
        apart.push((likeness, whole));
    }
    apart
}

fn print_variants(variants: &Variants, spool: &mut Spool, page: &mut Page, depth: usize) {
    let variants = variants.grouped(spool);
    let differ = variants.len() > 1;
    for (text, hosts) in variants {
        if differ {
            page.add(depth, &Style::new().bold(), format_args!("on {}:", names(&hosts)));
        }
        spool.copy(text, page, depth + usize::from(differ));
    }
}
