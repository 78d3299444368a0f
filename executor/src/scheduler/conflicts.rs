//! The order that states must keep even when all are free: that of two which touch the same thing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use push_modules::{Claim, Declaration};

/// Who has had to do with a path since it was last written.
#[derive(Default)]
struct History {
    writer: Option<usize>,
    readers: Vec<usize>,
    /// Those who claimed something below it.
    passers: Vec<usize>,
    writers_below: Vec<usize>,
}

/// For each state, the earlier ones that it must wait for. Edges follow Salt's order, so they
/// cannot make a cycle.
pub(super) fn edges(declarations: &[Declaration]) -> Vec<Vec<usize>> {
    let mut histories: HashMap<PathBuf, History> = HashMap::new();
    let edges_of = |(index, declaration): (usize, &Declaration)| {
        let mut earlier = Vec::new();
        for claim in declaration.claims() {
            let (Claim::Reads(path) | Claim::Writes(path)) = &claim;
            let (path, writes) = (Path::new("/").join(path), matches!(claim, Claim::Writes(_)));
            for folder in path.ancestors().skip(1) {
                let history = histories.entry(folder.to_owned()).or_default();
                earlier.extend(history.writer);
                if writes {
                    earlier.extend(&history.readers);
                    history.writers_below.push(index);
                } else {
                    history.passers.push(index);
                }
            }
            let history = histories.entry(path).or_default();
            earlier.extend(history.writer.iter().chain(&history.writers_below));
            if writes {
                earlier.extend(history.readers.iter().chain(&history.passers));
                *history = History { writer: Some(index), ..History::default() };
            } else {
                history.readers.push(index);
            }
        }
        earlier.retain(|other| *other != index);
        earlier
    };
    declarations.iter().enumerate().map(edges_of).collect()
}
