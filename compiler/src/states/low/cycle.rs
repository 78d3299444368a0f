//! Explains why states cannot be put in order.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::Dag;
use crate::diagnostic::Diagnostic;
use crate::sls::context::CompileContext;
use crate::states::graph::{Chunk, Requisite};

/// Reports one cycle from each group of states that wait for each other.
pub(super) fn report(context: &mut CompileContext, dag: &Dag, chunks: &[Chunk]) {
    let groups = kosaraju_scc(&dag.graph);
    let cycles = groups.iter().filter_map(|group| find_cycle(dag, group));
    for cycle in cycles.sorted() {
        let chunk = |node: NodeIndex| &chunks[dag.graph[node].chunk];
        let (start, first_kind) = cycle[0];
        let name = |chunk: &Chunk| format!("{}: {}", chunk.state, chunk.id);
        let hops = cycle.iter().map(|&(node, kind)| {
            let (chunk, keyword) = (chunk(node), kind.keyword());
            format!("{} ({}) -{keyword}->", name(chunk), chunk.place)
        });
        let path = hops.chain([name(chunk(start))]).join(" ");
        let place = chunk(start).place_of(first_kind.keyword());
        let problem = Diagnostic::new(place, format!("requisites form a cycle: {path}"));
        context.refuse(problem.with_help("remove one of these requisites"));
    }
}

/// Each node, with the requisite by which it waits for the next. Inside a group every node waits
/// for another, so a walk must come round.
fn find_cycle(dag: &Dag, group: &[NodeIndex]) -> Option<Vec<(NodeIndex, Requisite)>> {
    let members: HashSet<_> = group.iter().collect();
    let mut node = *group.iter().min()?;
    let mut walk = IndexMap::new();
    loop {
        if let Some(start) = walk.get_index_of(&node) {
            return Some(walk.into_iter().skip(start).collect());
        }
        let edges = dag.graph.edges_directed(node, Incoming);
        let edge = edges.filter(|it| members.contains(&it.source())).last()?;
        walk.insert(node, *edge.weight());
        node = edge.source();
    }
}
