//! Hosts with the same outcome, gathered into one block.

use std::sync::Arc;

use console::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use push_executor::Verdict;

use super::formatter::{Formatter, brief_detail};
use super::variants::{RankedHost, Variants, group_alike, names, template};
use crate::output::labels::{severity, style};
use crate::output::view::{Body, View};
use crate::ui::host_ranges::MAX_UNFOLDED;
use crate::ui::page::Page;
use crate::ui::spool::{Spool, Text};

/// Fewer are repeated in each block.
const FEWEST_IN_COMMON: usize = 3;

pub(crate) struct Folding {
    formatter: Formatter,
    pub(crate) spool: Spool,
    blocks: IndexMap<FoldKey, Block>,
}

/// What the hosts of a block have in common. They may differ in a state's detail, such as a diff
/// with the host's name in it, and in why they gave no result.
#[derive(Clone, PartialEq, Eq, Hash)]
struct FoldKey {
    verdict: Verdict,
    heading: String,
    body: Option<Text>,
    /// Sorted, because parallel states start in any order.
    titles: Vec<Text>,
}

#[derive(Default)]
struct Block {
    hosts: Vec<RankedHost>,
    bodies: Variants,
    /// By title, and by how many states before it had that title.
    states: IndexMap<(Text, usize), Variants>,
    /// The titles of the states that have failed, which stay with their block.
    failures: Vec<Text>,
}

impl Folding {
    pub(crate) fn new(formatter: Formatter, spool: Spool) -> Self {
        Self { formatter, spool, blocks: IndexMap::new() }
    }

    pub(crate) fn add(&mut self, position: usize, host: Arc<str>, view: &View) {
        let Self { formatter, spool, blocks } = self;
        let body = spool.keep(|page| formatter.body(page, view));
        let (is_brief, mut failures) = (formatter.is_brief(view), Vec::new());
        let states = view.states.iter().filter(|state| formatter.mentions(state));
        let states = states.sorted_by_key(|state| state.verdict == Verdict::Failed).map(|state| {
            let title =
                spool.keep(|page| page.add(0, &style(state.verdict), formatter.title(state)));
            let detail = spool.keep(|page| match state.verdict {
                Verdict::Changed if is_brief && state.returns().is_none() => {
                    brief_detail(page, state)
                }
                _ => formatter.detail(page, state),
            });
            failures.extend((state.verdict == Verdict::Failed).then_some(title));
            (title, detail)
        });
        let states = states.collect_vec();
        let fold_key = FoldKey {
            verdict: view.verdict,
            heading: formatter.heading(view),
            body: Some(body).filter(|_| !matches!(view.body, Body::Unfinished(_))),
            titles: states.iter().map(|(title, _)| *title).sorted().collect(),
        };

        let (block, ranked) = (blocks.entry(fold_key).or_default(), (position, host));
        let mut seen = IndexMap::<Text, usize>::new();
        for (title, detail) in states {
            let earlier = seen.entry(title).or_default();
            block.states.entry((title, *earlier)).or_default().add(detail, &ranked);
            *earlier += 1;
        }
        block.failures = failures;
        block.bodies.add(body, &ranked);
        block.hosts.push(ranked);
    }

    /// Prints the blocks whose verdict is `due`, the most urgent last, and forgets them.
    pub(crate) fn print(&mut self, page: &mut Page, due: impl Fn(Verdict) -> bool) {
        let blocks = self.blocks.extract_if(.., |fold_key, _| due(fold_key.verdict));
        let blocks = merged(blocks.collect(), &mut self.spool).into_iter().sorted_by_cached_key(
            |(fold_key, block)| (severity(fold_key.verdict), block.hosts.iter().min().cloned()),
        );
        let mut blocks = blocks.collect_vec();
        if let Some(common) = take_common(&mut blocks) {
            page.add(0, &Style::new().bold(), format_args!("{}: in common", names(&common.hosts)));
            common.print_states(&mut self.spool, page);
        }
        for (FoldKey { verdict, heading, .. }, block) in blocks {
            let line = format!("{}: {heading}", names(&block.hosts));
            // What a function returned to a step does not tell whether it worked.
            let colour = if heading.is_empty() { Style::new() } else { style(verdict) };
            page.add(0, &colour.bold(), line.trim_end());
            print_variants(&block.bodies, &mut self.spool, page, 1);
            block.print_states(&mut self.spool, page);
        }
    }
}

impl Block {
    fn print_states(&self, spool: &mut Spool, page: &mut Page) {
        for ((title, _), details) in &self.states {
            spool.copy(*title, page, 1);
            print_variants(details, spool, page, 2);
        }
    }
}

/// Takes out the states that have changed alike in all the blocks that have any, if they are many.
fn take_common(blocks: &mut [(FoldKey, Block)]) -> Option<Block> {
    let mut blocks =
        blocks.iter_mut().map(|(_, block)| block).filter(|it| !it.states.is_empty()).collect_vec();
    let (first, others) = blocks.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_common = |key: &&(Text, usize)| {
        !first.failures.contains(&key.0) && others.iter().all(|it| it.states.contains_key(*key))
    };
    let keys = first.states.keys().filter(is_common).copied().collect_vec();
    if keys.len() < FEWEST_IN_COMMON {
        return None;
    }
    let mut common = Block {
        states: keys.iter().map(|key| (*key, Variants::default())).collect(),
        ..Block::default()
    };
    for block in &mut blocks {
        common.hosts.extend(block.hosts.iter().cloned());
        for (key, details) in std::mem::take(&mut block.states) {
            match common.states.get_mut(&key) {
                Some(all) => all.merge(details),
                None => drop(block.states.insert(key, details)),
            }
        }
    }
    Some(common)
}

/// Joins the blocks of single hosts whose states differ only by having the host's id in theirs.
fn merged(blocks: Vec<(FoldKey, Block)>, spool: &mut Spool) -> Vec<(FoldKey, Block)> {
    if blocks.len() <= MAX_UNFOLDED {
        return blocks;
    }
    let (mut apart, alike) = group_alike(blocks.into_iter(), |(fold_key, block)| {
        let [(_, host)] = &block.hosts[..] else { return None };
        let titles = fold_key.titles.iter().map(|title| template(spool, *title, host));
        Some(FoldKey { titles: titles.sorted().collect(), ..fold_key.clone() })
    });
    for (fold_key, blocks) in alike {
        let mut whole = Block::default();
        for (_, Block { hosts, bodies, states, failures }) in blocks {
            whole.failures =
                failures.into_iter().map(|it| template(spool, it, &hosts[0].1)).collect();
            for ((title, earlier), details) in states {
                let title = template(spool, title, &hosts[0].1);
                whole.states.entry((title, earlier)).or_default().merge(details);
            }
            whole.bodies.merge(bodies);
            whole.hosts.extend(hosts);
        }
        apart.push((fold_key, whole));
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
