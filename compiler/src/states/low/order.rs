//! Salt's run order, which real trees rely on.
//!
//! Of the steps that wait for nothing, the one with the lowest `order` goes next. A step borrows a
//! lower order from those that wait directly for it.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use push_value::Value;

use super::dag::{Dag, Step};
use crate::states::graph::Requisite::*;
use crate::states::graph::{Chunk, Requisite};

/// How far beyond the highest order `last` lies.
const LAST: f64 = 1_000_000.0;

/// In modules other than these, Salt orders by `watch` as it does by `require`.
const WATCHING_MODULES: [&str; 9] =
    ["at", "cmd", "etcd", "event", "module", "mount", "pkg", "service", "test"];

/// The steps in order, less those that a cycle holds up, and each chunk's order as a number.
pub(super) fn sort(dag: &Dag, chunks: &[Chunk]) -> (Vec<Step>, Vec<Value>) {
    let graph = &dag.graph;
    let mut ranking = Ranking::new(dag, chunks);
    let mut waits = vec![0_usize; graph.node_count()];
    for edge in graph.edge_references() {
        waits[edge.target().index()] += 1;
    }
    let free = graph.node_indices().filter(|node| waits[node.index()] == 0);
    let mut ready: BinaryHeap<_> = free.map(|node| Reverse(ranking.rank(node))).collect();
    let mut steps = Vec::with_capacity(graph.node_count());
    while let Some(Reverse(Rank { node, .. })) = ready.pop() {
        steps.push(graph[node]);
        for (next, _) in followers(dag, node) {
            waits[next.index()] -= 1;
            if waits[next.index()] == 0 {
                ready.push(Reverse(ranking.rank(next)));
            }
        }
    }
    let plain = |order: f64| match order.fract() {
        0.0 => Value::Int(order as i128),
        _ => Value::Float(order),
    };
    (steps, ranking.orders.into_iter().map(plain).collect())
}

/// In the order in which the edges were added.
fn followers(dag: &Dag, node: NodeIndex) -> impl Iterator<Item = (NodeIndex, Requisite)> {
    let edges = dag.graph.edges(node).map(|it| (it.target(), *it.weight()));
    Vec::from_iter(edges).into_iter().rev()
}

struct Ranking<'a> {
    dag: &'a Dag,
    chunks: &'a [Chunk],
    /// Above every order that is written as a whole number.
    cap: f64,
    /// By chunk. Its place among its `names`, and a negative order's real meaning, count only
    /// from the moment that the chunk is first ready.
    orders: Vec<f64>,
    settled: Vec<bool>,
    /// Scratch space, by node.
    strongest: Vec<Option<u8>>,
}

impl<'a> Ranking<'a> {
    fn new(dag: &'a Dag, chunks: &'a [Chunk]) -> Self {
        let whole = |chunk: &Chunk| chunk.order.as_int().or(chunk.order.as_bool().map(i128::from));
        let raise = |cap, order: i128| {
            if order >= cap { order.saturating_add(100) } else { cap }
        };
        let cap = chunks.iter().filter_map(whole).fold(1, raise) as f64;
        let number = |chunk: &Chunk| match &chunk.order {
            Value::Float(order) => *order,
            Value::Str(word) if word == "first" => 0.0,
            Value::Str(word) if word == "last" => cap + LAST,
            _ => whole(chunk).map_or(cap, |order| order as f64),
        };
        Self {
            dag,
            chunks,
            cap,
            orders: chunks.iter().map(number).collect(),
            settled: vec![false; chunks.len()],
            strongest: vec![None; dag.graph.node_count()],
        }
    }

    fn rank(&mut self, node: NodeIndex) -> Rank<'a> {
        let step = self.dag.graph[node];
        let (chunk, order) = (&self.chunks[step.chunk], &mut self.orders[step.chunk]);
        if !std::mem::replace(&mut self.settled[step.chunk], true) {
            *order += chunk.name_order as f64 / 10_000.0;
            if *order < 0.0 {
                *order += self.cap + LAST;
            }
        }
        let own = *order;
        Rank { borrowed: own.min(self.lowest_follower(node)), own, chunk, node }
    }

    /// Salt passes over a follower that is tied by a weaker requisite than an earlier one is.
    fn lowest_follower(&mut self, node: NodeIndex) -> f64 {
        let (dag, chunks) = (self.dag, self.chunks);
        for edge in dag.graph.edges(node) {
            let strength = strength(*edge.weight(), &chunks[dag.graph[edge.target()].chunk]);
            let strongest = &mut self.strongest[edge.target().index()];
            *strongest = Some(strength).max(*strongest);
        }
        let (mut lowest, mut bar) = (f64::INFINITY, 0);
        for (next, _) in followers(dag, node) {
            if let Some(strength) = self.strongest[next.index()].take().filter(|it| *it >= bar) {
                bar = strength;
                lowest = lowest.min(self.orders[dag.graph[next].chunk]);
            }
        }
        lowest
    }
}

fn strength(kind: Requisite, follower: &Chunk) -> u8 {
    let watches = || WATCHING_MODULES.contains(&follower.state.as_str());
    match kind {
        OnFail => 0,
        OnFailAny => 1,
        OnFailAll => 2,
        Watch if watches() => 7,
        WatchAny if watches() => 8,
        Require | Prerequired | Watch => 3,
        RequireAny | WatchAny => 4,
        OnChanges => 5,
        OnChangesAny => 6,
        Prereq | Listen => 9,
    }
}

struct Rank<'a> {
    borrowed: f64,
    own: f64,
    chunk: &'a Chunk,
    node: NodeIndex,
}

impl Ord for Rank<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let label = |chunk: &Chunk| format!("{}{}{}", chunk.state, chunk.name, chunk.function);
        (self.borrowed.total_cmp(&other.borrowed))
            .then(self.own.total_cmp(&other.own))
            .then_with(|| label(self.chunk).cmp(&label(other.chunk)))
            .then_with(|| self.chunk.tag().cmp(&other.chunk.tag()))
    }
}

impl PartialOrd for Rank<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank<'_> {}
