//! From declarations to the graph: one chunk for each name, requisites resolved, order decided.

mod chunks;
mod cycle;
mod dag;
mod index;
mod listen;
mod order;
mod table;

use std::collections::HashSet;

use itertools::Itertools;

use super::graph::{Chunk, Graph, Link, LookAhead, Requisite};
use super::high::High;
use crate::diagnostic::{Diagnostic, Place};
use crate::sls::context::CompileContext;
use dag::Dag;
use index::Index;

/// With `only`, keeps just the states under that ID and what they depend on. If the tree has
/// problems, the graph has the chunks and nothing else.
pub(crate) fn build(context: &mut CompileContext, mut high: High, only: Option<&str>) -> Graph {
    let (mut chunks, origins) = chunks::expand(&mut high);
    for chunk in &mut chunks {
        chunk.relations.retain(|(relation, _)| !relation.is_disabled(context.renderer.opts()));
    }
    let index = Index::new(&chunks, &origins, &high.files);
    let dag = Dag::new(context, &chunks, &index);
    let (mut steps, orders) = order::sort(&dag, &chunks);
    if steps.len() < dag.graph.node_count() {
        cycle::report(context, &dag, &chunks);
    }
    if let Some(id) = only {
        let kept = needed_by(context, id, &dag, &chunks);
        steps.retain(|step| kept.contains(&step.chunk));
    }
    if context.has_problems() {
        let links = vec![Vec::new(); chunks.len()];
        return Graph { chunks, links, ..Graph::default() };
    }

    let runs = steps.iter().filter(|step| !step.is_look_ahead);
    let sequence = runs.map(|step| step.chunk).collect_vec();
    let mut positions = vec![usize::MAX; chunks.len()];
    for (position, chunk) in sequence.iter().enumerate() {
        positions[*chunk] = position;
    }
    let mut graph = Graph::default();
    for step in steps {
        let links = dag.links(step).map(|link| Link { target: positions[link.target], ..link });
        let links = links.filter(|it| it.target != usize::MAX).sorted_unstable();
        let links = links.dedup().collect();
        if step.is_look_ahead {
            let (chunk, before) = (positions[step.chunk], graph.links.len());
            graph.look_aheads.push(LookAhead { chunk, before, links });
        } else {
            graph.links.push(links);
        }
    }
    if only.is_none() {
        listen::resolve(context, &mut graph, &chunks, &index, &sequence, &positions);
        let whole = high.files.iter().filter(|file| !file.has_excluded_states);
        graph.whole_files = whole.map(|file| (file.saltenv.clone(), file.sls.clone())).collect();
    }

    for (chunk, order) in chunks.iter_mut().zip(orders) {
        chunk.order = order;
    }
    let mut slots = chunks.into_iter().map(Some).collect_vec();
    graph.chunks = sequence.iter().filter_map(|it| slots[*it].take()).collect();
    graph
}

fn needed_by(
    context: &mut CompileContext,
    id: &str,
    dag: &Dag,
    chunks: &[Chunk],
) -> HashSet<usize> {
    let mut waiting = chunks.iter().positions(|it| it.id == id).collect_vec();
    if waiting.is_empty() {
        context.refuse_missing(|| {
            let message = format!("no state has the ID '{id}'");
            let problem = Diagnostic::new(Place::command_line(), message);
            problem.with_suggestion(id, chunks.iter().map(|it| &it.id))
        });
    }
    let mut kept: HashSet<_> = waiting.iter().copied().collect();
    let mut looked_at = Vec::new();
    while let Some(chunk) = waiting.pop() {
        for link in dag.links(dag::Step::run(chunk)) {
            if link.kind == Requisite::Prereq {
                looked_at.push((chunk, link.target));
            } else if kept.insert(link.target) {
                waiting.push(link.target);
            }
        }
    }
    for (chunk, target) in looked_at.into_iter().filter(|it| !kept.contains(&it.1)) {
        let (chunk, target) = (&chunks[chunk], &chunks[target].id);
        let message = format!("'{}' prepares for '{target}', which would not run", chunk.id);
        let problem = Diagnostic::new(chunk.place_of("prereq"), message);
        context.refuse(problem.with_help(format!("apply '{target}' instead")));
    }
    kept
}
