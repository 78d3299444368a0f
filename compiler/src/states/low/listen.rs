//! `listen` and `listen_in`, which act after the run and so have no say in its order.

use itertools::Itertools;

use super::Index;
use crate::sls::context::CompileContext;
use crate::states::graph::{Chunk, Graph, Link, Listener, Reference, Relation, Requisite};

const LISTEN: Relation = Relation::To(Requisite::Listen);
const LISTEN_IN: Relation = Relation::From(Requisite::Listen);

/// `sequence` has the chunks in run order, and `positions` is its inverse.
pub(super) fn resolve(
    context: &mut CompileContext,
    graph: &mut Graph,
    chunks: &[Chunk],
    index: &Index,
    sequence: &[usize],
    positions: &[usize],
) {
    let find = |module: &str, name: &str| {
        let found = index.named(name);
        let found = found.filter(|chunk| chunks[*chunk].state == module);
        found.map(|chunk| positions[chunk]).sorted().collect_vec()
    };
    // A bare name stands for the first state that has it.
    let find_reference = |reference: &Reference| match &reference.module {
        Some(module) => find(module, &reference.target),
        None => {
            let named = index.named(&reference.target);
            let first = named.min_by_key(|chunk| positions[*chunk]).map(|it| &chunks[it]);
            first.map_or(Vec::new(), |chunk| find(&chunk.state, &chunk.id))
        }
    };
    for chunk in sequence.iter().map(|chunk| &chunks[*chunk]) {
        for relation in [LISTEN, LISTEN_IN] {
            for reference in chunk.references(relation) {
                let (own, others) = (find(&chunk.state, &chunk.id), find_reference(reference));
                if others.is_empty() {
                    context.warn(|| index.explain_miss(relation.keyword(), reference));
                    graph.listeners.extend(reference.module.clone().map(|module| {
                        Listener::Missing {
                            module,
                            name: reference.target.clone(),
                            place: reference.place.clone(),
                            sources: (relation == LISTEN_IN).then(|| own.clone()),
                        }
                    }));
                }
                match relation {
                    LISTEN => connect(graph, &others, &own),
                    _ => connect(graph, &own, &others),
                }
            }
        }
    }
    for links in graph.links.iter_mut().filter(|links| links.len() > 1) {
        links.sort_unstable();
        links.dedup();
    }
}

fn connect(graph: &mut Graph, sources: &[usize], listeners: &[usize]) {
    for (&source, &chunk) in sources.iter().cartesian_product(listeners) {
        graph.listeners.push(Listener::Found { chunk, source });
        graph.links[chunk].push(Link { kind: Requisite::Listen, target: source });
    }
}
