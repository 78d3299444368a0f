//! Which state a trigger from an earlier run belongs to. The tree may have changed since, and this
//! run may apply only a part of it.

use itertools::Itertools;
use push_compiler::{Chunk, Graph, Tree};
use push_modules::{SlsFile, StoredTrigger};

pub(super) enum Owner {
    Chunk(usize),
    /// This run cannot tell, so the trigger stays as it is.
    Elsewhere,
    /// Its state has left the tree.
    Gone,
}

/// `is_linked` tells whether a chunk has, in this run, the kind of requisite that the trigger is for.
pub(super) fn find(
    trigger: &StoredTrigger,
    graph: &Graph,
    tree: &Tree,
    is_linked: impl Fn(usize) -> bool,
) -> Owner {
    let origin = trigger.origin.as_ref();
    // Whether this run has all the states that `file` declares now. A file that another tree had
    // is not taken for deleted.
    let has_all_of = |file: &SlsFile| {
        let is_same_tree = origin.is_some_and(|it| it.roots == tree.absolute_roots(&file.saltenv));
        !file.sls.is_empty()
            && (graph.has_all_of(&file.saltenv, &file.sls)
                || (is_same_tree && !tree.has_sls(&file.saltenv, &file.sls)))
    };
    // Mending a failed command changes its name, and so its tag.
    let is_renamed = |chunk: &Chunk| {
        (chunk.state.as_str(), chunk.id.as_str()) == trigger.state()
            && origin.is_none_or(|origin| origin.file.sls == chunk.sls && !origin.shares_id)
    };
    let chunks = || graph.chunks().iter();
    let chunk = chunks().position(|chunk| chunk.tag() == trigger.tag);
    match chunk.or_else(|| chunks().positions(is_renamed).exactly_one().ok()) {
        // A file that this run lacks may hold the `watch_in`, and a check that must come first.
        Some(chunk) if is_linked(chunk) || origin.is_some_and(|it| has_all_of(&it.source_file)) => {
            Owner::Chunk(chunk)
        }
        None if origin.is_some_and(|origin| has_all_of(&origin.file)) => Owner::Gone,
        _ => Owner::Elsewhere,
    }
}
