//! In a dry run, a state whose file is yet to come with a package.

use std::collections::HashSet;
use std::path::Path;

use push_compiler::{Chunk, Graph};
use push_modules::{Facts, StateReturn};
use push_value::Map;

use super::requisites::RequisiteStatus;
use crate::model::DECIDED_AT_APPLY;

/// What to report in place of `failure`, if that is only for want of such a file.
pub(super) fn defer(
    graph: &Graph,
    chunk: usize,
    failure: &StateReturn,
    statuses: &[Option<RequisiteStatus>],
    facts: &Facts,
) -> Option<StateReturn> {
    let Chunk { name, arguments, .. } = &graph.chunks()[chunk];
    let paths = [name].into_iter().chain(arguments.get("source")).filter_map(|it| it.as_str());
    let mut blamed = paths.filter(|path| path.starts_with('/') && failure.comment.contains(path));
    let missing = blamed.find(|path| facts.lacks(Path::new(path)))?;
    let package = &pending_package(graph, chunk, statuses)?.id;
    let comment =
        format!("There is no {missing} yet, and '{package}' may install it: {DECIDED_AT_APPLY}");
    Some(StateReturn::pending(comment, Map::new()))
}

/// A `pkg` state with changes that the chunk requires, also by way of others.
fn pending_package<'g>(
    graph: &'g Graph,
    chunk: usize,
    statuses: &[Option<RequisiteStatus>],
) -> Option<&'g Chunk> {
    let (mut waiting, mut seen) = (vec![chunk], HashSet::new());
    while let Some(index) = waiting.pop() {
        let chunk = &graph.chunks()[index];
        if chunk.state == "pkg" && statuses[index].is_some_and(|status| status.changed) {
            return Some(chunk);
        }
        waiting.extend(
            graph.requisites(index).iter().map(|link| link.target).filter(|it| seen.insert(*it)),
        );
    }
    None
}
