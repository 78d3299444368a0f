//! Which files of the tree a `file.recurse` copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_compiler::{ListedPath, PathKind, Tree};

use super::pattern::Patterns;
use super::source::{Source, TreePath};
use crate::args::Arguments;

#[derive(Default)]
pub(super) struct Selection {
    sources: Vec<TreePath>,
    merge: bool,
    included: Patterns,
    pub(super) excluded: Patterns,
    maxdepth: Option<usize>,
    include_empty: bool,
    keep_symlinks: bool,
}

/// By paths relative to the destination.
#[derive(Default)]
pub(crate) struct Selected {
    /// With the empty path for the destination itself, if anything goes straight into it.
    pub(crate) folders: BTreeSet<PathBuf>,
    pub(crate) files: BTreeMap<PathBuf, Source>,
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

impl Selection {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let saltenv = arguments.saltenv();
        let urls = arguments.list(
            "source",
            "A `salt://` folder, or a list of which the first that exists is taken.",
        );
        let sources: Option<Vec<_>> =
            urls.iter().map(|url| TreePath::parse(url, &saltenv)).collect();
        if sources.as_ref().is_none_or(Vec::is_empty) {
            arguments.reject("source", "`source` must be a `salt://` folder, or a list of them");
        }
        Self {
            sources: sources.unwrap_or_default(),
            merge: arguments.is_set("merge", "Copy all the sources; the earlier wins."),
            included: Patterns::parse(
                arguments,
                "include_pat",
                "Copy only these paths: globs, or `E@` and a regular expression.",
            ),
            excluded: Patterns::parse(
                arguments,
                "exclude_pat",
                "Neither copy nor clean these paths.",
            ),
            maxdepth: arguments
                .number("maxdepth", "How many folders down to copy; 0 for the top alone."),
            include_empty: arguments.is_set("include_empty", "Copy empty folders too."),
            keep_symlinks: arguments
                .is_set("keep_symlinks", "Copy links as links, not what they point to."),
        }
    }

    /// All of a folder, with its links and empty folders.
    pub(super) fn everything(folder: TreePath) -> Self {
        Self { sources: vec![folder], include_empty: true, keep_symlinks: true, ..Self::default() }
    }

    pub(super) fn select(&self, tree: &Tree) -> Result<Selected, String> {
        let list = |source: &TreePath| tree.list(&source.saltenv, &source.path);
        let listings =
            self.sources.iter().map(|source| list(source).map(|listing| (source, listing)));
        let (found, errors): (Vec<_>, Vec<_>) = listings.partition_result();
        if found.is_empty() {
            return Err(errors.iter().join("; "));
        }
        let mut selected = Selected::default();
        for (source, listing) in found.iter().take(if self.merge { usize::MAX } else { 1 }) {
            for entry in listing.iter().filter(|entry| self.wants(&entry.path)) {
                self.add(&mut selected, source, entry);
            }
        }
        Ok(selected)
    }

    fn wants(&self, path: &str) -> bool {
        self.maxdepth.is_none_or(|depth| path.matches('/').count() <= depth)
            && (self.included.is_empty() || self.included.matches(path))
            && !self.excluded.matches(path)
    }

    fn add(&self, selected: &mut Selected, source: &TreePath, entry: &ListedPath) {
        let path = Path::new(&entry.path);
        let is_taken =
            |path| selected.files.contains_key(path) || selected.links.contains_key(path);
        // An earlier source wins, and a folder stays one.
        if selected.is_folder(path) && entry.kind != PathKind::Folder
            || path.ancestors().any(is_taken)
        {
            return;
        }
        let is_file = match &entry.kind {
            PathKind::Symlink(target) if self.keep_symlinks => {
                selected.links.insert(path.to_owned(), target.clone());
                return;
            }
            PathKind::Symlink(_) if !entry.real.exists() => return,
            PathKind::Symlink(_) => entry.real.is_file(),
            kind => *kind == PathKind::File,
        };
        if is_file {
            selected.folders.extend(path.parent().map(Path::to_owned));
            selected.files.insert(
                path.to_owned(),
                Source::in_tree(source.join(&entry.path), entry.real.clone()),
            );
        } else if self.include_empty {
            selected.folders.insert(path.to_owned());
        }
    }
}

impl Selected {
    /// Paths sort just ahead of what is below them.
    fn is_folder(&self, path: &Path) -> bool {
        let from = || path.to_owned()..;
        let next =
            [self.folders.range(from()).next(), self.links.range(from()).next().map(|it| it.0)];
        next.into_iter().flatten().any(|next| next.starts_with(path))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().chain(self.files.keys()).chain(self.links.keys()).map(PathBuf::as_path)
    }
}
