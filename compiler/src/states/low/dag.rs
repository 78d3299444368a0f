//! The graph of what must come before what.
//!
//! The target of a `prereq` has two nodes: a look-ahead, which is a dry run of it, and its real
//! run. The preparing state goes between them.

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::Index;
use crate::diagnostic::Diagnostic;
use crate::sls::context::CompileContext;
use crate::states::graph::Requisite::*;
use crate::states::graph::{Chunk, Link, Relation, Requisite};

const MAX_EDGES: usize = 10_000_000;

/// The order in which Salt adds a chunk's edges, on which its tie-breaking depends.
const KINDS: [Requisite; 10] = [
    Require,
    RequireAny,
    Watch,
    WatchAny,
    Prereq,
    OnFail,
    OnFailAny,
    OnFailAll,
    OnChanges,
    OnChangesAny,
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub chunk: usize,
    pub is_look_ahead: bool,
}

impl Step {
    pub(super) fn run(chunk: usize) -> Self {
        Self { chunk, is_look_ahead: false }
    }
}

pub(super) struct Dag {
    /// Edges point from the earlier step to the later. A chunk's run has the chunk's own index.
    pub graph: DiGraph<Step, Requisite>,
    look_aheads: Vec<Option<NodeIndex>>,
}

impl Dag {
    pub(super) fn new(context: &mut CompileContext, chunks: &[Chunk], index: &Index) -> Self {
        let mut dag = Self {
            graph: DiGraph::with_capacity(chunks.len(), chunks.len()),
            look_aheads: vec![None; chunks.len()],
        };
        for chunk in 0..chunks.len() {
            dag.graph.add_node(Step::run(chunk));
        }
        for (from, chunk) in chunks.iter().enumerate() {
            let of_kind =
                |kind| chunk.references(Relation::To(kind)).iter().map(move |it| (kind, it));
            for (kind, reference) in KINDS.into_iter().flat_map(of_kind) {
                let Some(targets) = index.find(from, reference) else {
                    context.refuse_missing(|| index.explain_miss(kind.keyword(), reference));
                    continue;
                };
                for target in targets {
                    dag.add(from, kind, target);
                }
                if dag.graph.edge_count() > MAX_EDGES {
                    let message = format!("requisites are limited to {MAX_EDGES} pairs of states");
                    context.refuse(Diagnostic::new(reference.place.clone(), message));
                    return dag;
                }
            }
        }
        dag
    }

    /// What a step waits for. The targets are indices of chunks.
    pub(super) fn links(&self, step: Step) -> impl Iterator<Item = Link> {
        let node = self.look_aheads[step.chunk].filter(|_| step.is_look_ahead);
        let node = node.unwrap_or(NodeIndex::new(step.chunk));
        self.graph
            .edges_directed(node, Incoming)
            .map(|edge| Link { kind: *edge.weight(), target: self.graph[edge.source()].chunk })
    }

    fn add(&mut self, chunk: usize, kind: Requisite, target: usize) {
        let (run, target_run) = (NodeIndex::new(chunk), NodeIndex::new(target));
        let earlier = match kind {
            Prereq => self.look_ahead(target),
            _ => target_run,
        };
        let own_look_ahead = self.look_aheads[chunk];
        if kind == Prereq {
            self.graph.add_edge(run, target_run, Prerequired);
        }
        let later = match kind {
            Prereq => [Some(run), own_look_ahead],
            _ => [own_look_ahead, Some(run)],
        };
        for later in later.into_iter().flatten() {
            self.graph.add_edge(earlier, later, kind);
        }
    }

    /// A look-ahead waits for all that its chunk requires.
    fn look_ahead(&mut self, chunk: usize) -> NodeIndex {
        if let Some(node) = self.look_aheads[chunk] {
            return node;
        }
        let node = self.graph.add_node(Step { chunk, is_look_ahead: true });
        let links = self.links(Step::run(chunk)).filter(|it| it.kind != Prereq);
        for link in Vec::from_iter(links) {
            self.graph.add_edge(NodeIndex::new(link.target), node, link.kind);
        }
        self.look_aheads[chunk] = Some(node);
        node
    }
}
