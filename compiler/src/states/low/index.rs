//! Finds the chunks that a requisite means, without looking at all of them.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::iter;

use push_value::is_glob;

use super::table::Table;
use crate::diagnostic::Diagnostic;
use crate::states::graph::{Chunk, Reference};
use crate::states::high::File;

pub(super) struct Index<'a> {
    chunks: &'a [Chunk],
    origins: &'a [usize],
    files: &'a [File],
    /// By ID and by name.
    by_name: OnceCell<Table<'a>>,
    /// By SLS, which also stands for the files that it has brought in.
    by_sls: OnceCell<Table<'a>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(chunks: &'a [Chunk], origins: &'a [usize], files: &'a [File]) -> Self {
        Self { chunks, origins, files, by_name: OnceCell::new(), by_sls: OnceCell::new() }
    }

    /// What a requisite of the chunk `from` means. `None` if it is a mistake.
    pub(super) fn find(&self, from: usize, reference: &Reference) -> Option<Vec<usize>> {
        let target = reference.target.as_str();
        if reference.module.as_deref() == Some("sls") {
            let found = self.by_sls().matching(target);
            // Salt lets a glob over files match nothing.
            return (is_glob(target) || !found.is_empty())
                .then(|| self.untangle(from, target, found));
        }
        let mut found = self.by_name().matching(target);
        if let Some(module) = reference.module.as_ref().filter(|module| *module != "id") {
            found.retain(|chunk| self.chunks[*chunk].state == *module);
        }
        Some(found).filter(|found| !found.is_empty())
    }

    /// The chunks with exactly this ID or name.
    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = usize> + use<'_, 'a> {
        self.by_name().exactly(name)
    }

    pub(super) fn explain_miss(&self, keyword: &str, reference: &Reference) -> Diagnostic {
        let target = reference.target.as_str();
        let problem = reference.problem(keyword, "which is not part of this run");
        if reference.module.as_deref() == Some("sls") {
            let help = match self.files.iter().any(|file| file.sls == target) {
                true => "that file has no states, and is not the first to include any",
                false => "is that file included?",
            };
            let names = self.files.iter().map(|file| &file.sls);
            return problem.with_help(help).with_suggestion(target, names);
        }
        match self.named(target).next().map(|chunk| &self.chunks[chunk]) {
            Some(other) => problem.with_help(format!("did you mean '{}: {target}'?", other.state)),
            None => {
                let names = self.chunks.iter().flat_map(names_of);
                problem.with_help("is its file included?").with_suggestion(target, names)
            }
        }
    }

    /// When two files include each other, one counts as part of the other, and its states would
    /// wait for themselves. They mean the other file's own states.
    fn untangle(&self, from: usize, sls: &str, mut found: Vec<usize>) -> Vec<usize> {
        let is_tangled = self.chunks[from].sls != sls
            && found.binary_search(&from).is_ok()
            && self.includes(self.origins[from], sls);
        if is_tangled {
            found.retain(|chunk| self.chunks[*chunk].sls == sls);
        }
        found
    }

    fn includes(&self, file: usize, sls: &str) -> bool {
        let (mut waiting, mut seen) = (vec![file], HashSet::new());
        while let Some(file) = waiting.pop() {
            if self.files[file].sls == sls {
                return true;
            }
            waiting.extend(self.files[file].includes.iter().filter(|it| seen.insert(**it)));
        }
        false
    }

    fn by_name(&self) -> &Table<'a> {
        let chunks = self.chunks.iter().enumerate();
        let entries = chunks.flat_map(|(at, chunk)| names_of(chunk).map(move |name| (name, at)));
        self.by_name.get_or_init(|| Table::new(entries))
    }

    fn by_sls(&self) -> &Table<'a> {
        let files = self.files;
        let entries = self.origins.iter().enumerate().flat_map(|(at, file)| {
            let lineage = iter::successors(Some(*file), |file| files[*file].parent);
            lineage.map(move |file| (files[file].sls.as_str(), at))
        });
        self.by_sls.get_or_init(|| Table::new(entries))
    }
}

fn names_of(chunk: &Chunk) -> impl Iterator<Item = &str> {
    let name = chunk.name.as_str().filter(|name| *name != chunk.id);
    iter::once(chunk.id.as_str()).chain(name)
}
