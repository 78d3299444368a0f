//! Turning what has been read into checks, by which the host can tell that it is still so.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::tree::Node;
use super::{Aspect, Facts};
use crate::fs::{Check, Condition, Digest, Kind, Prior, Snapshot};

/// A larger file that was not read is checked by its stamp alone.
const LARGEST_DIGESTED_AGAIN: u64 = 1 << 20;

/// What a plan has asked for, while someone wants to know.
#[derive(Default)]
pub(super) struct ReadLog(Mutex<Option<Reads>>);

#[derive(Default)]
struct Reads {
    paths: Vec<PathBuf>,
    /// It asked for something that no check can test.
    is_uncheckable: bool,
}

impl ReadLog {
    pub(super) fn note_path(&self, aspect: Aspect, path: &Path) {
        if let Some(reads) = &mut *self.0.lock() {
            reads.paths.push(path.to_owned());
            reads.is_uncheckable |= aspect == Aspect::Listing;
        }
    }

    pub(super) fn note_uncheckable(&self) {
        if let Some(reads) = &mut *self.0.lock() {
            reads.is_uncheckable = true;
        }
    }

    /// Runs `view` with `reads` as the log, and gives that back.
    fn during<T>(&self, reads: Option<Reads>, view: impl FnOnce() -> T) -> (T, Option<Reads>) {
        let outer = std::mem::replace(&mut *self.0.lock(), reads);
        let value = view();
        (value, std::mem::replace(&mut *self.0.lock(), outer))
    }
}

impl Facts {
    /// What `view` gives, and checks for all the facts that it used, if there are such checks.
    pub fn with_checks<T>(&self, view: impl FnOnce() -> T) -> (T, Option<Vec<Check>>) {
        let (value, reads) = self.log.during(Some(Reads::default()), view);
        let checks = |path: &PathBuf| {
            let ends = [false, true].map(|follows| self.files.resolve(path, follows).ok());
            ends.into_iter().flatten().flat_map(|end| self.full_checks(&end.path))
        };
        let reads = reads.filter(|reads| !reads.is_uncheckable);
        (value, reads.map(|reads| reads.paths.iter().flat_map(checks).collect()))
    }

    /// Leaves what `view` uses out of [`Self::with_checks`].
    pub(crate) fn unchecked<T>(&self, view: impl FnOnce() -> T) -> T {
        self.log.during(None, view).0
    }

    /// That the same kind of thing is at this resolved path, or still nothing.
    pub(crate) fn kind_check(&self, entry: &Path) -> Option<Check> {
        let node = self.files.resolve(entry, false).ok()?.node;
        Some(Check::new(entry, Condition::Kind(node.map(|node| node.stat.kind))))
    }

    /// That all that is known of this resolved path is still so.
    pub(crate) fn full_checks(&self, entry: &Path) -> Vec<Check> {
        let is_unread =
            |node: &&Node| node.stat.kind == Kind::File && node.known_content().is_none();
        if let Some(node) = self.node(entry).filter(is_unread) {
            self.host.observe(|| {
                (
                    format!("the stamp of {}", entry.display()),
                    node.stamp.clone().unwrap_or_default(),
                )
            });
        }
        let conditions = self.node(entry).filter(|_| !is_kernel_file(entry)).map(conditions);
        let checks = conditions.into_iter().flatten().map(|it| Check::new(entry, it));
        self.kind_check(entry).into_iter().chain(checks).collect()
    }

    /// Whether the content of this file has been read, so that a plan may depend on it.
    pub(crate) fn has_content(&self, entry: &Path) -> bool {
        self.node(entry).is_some_and(|node| node.content.is_some())
    }

    /// All that has been read of this resolved path, unless nobody has looked at it.
    pub(crate) fn prior(&self, entry: &Path) -> Option<Prior> {
        let node = self.files.resolve(entry, false).ok()?.node;
        let snapshot = |node: &Node| Snapshot::of(&node.stat, node.known_content());
        let size = node.map_or(0, |node| node.stat.size);
        Some(Prior { snapshot: node.map(snapshot), size, items: Vec::new() })
    }

    /// Whether this run has given the file its content.
    pub(super) fn was_written(&self, entry: &Path) -> bool {
        self.node(entry).is_some_and(|node| node.was_written)
    }

    fn node(&self, entry: &Path) -> Option<&Node> {
        self.files.resolve(entry, false).ok()?.node
    }
}

/// Such a file's size and times say nothing, and its content may differ at each read.
pub(crate) fn is_kernel_file(entry: &Path) -> bool {
    entry.starts_with("/proc") || entry.starts_with("/sys")
}

pub(super) fn conditions(node: &Node) -> Vec<Condition> {
    let digest = match (&node.content, &node.digest) {
        (Some(Ok(content)), _) => Some(Digest::of(content)),
        (_, Some(Ok(digest))) if node.stat.size <= LARGEST_DIGESTED_AGAIN => Some(*digest),
        _ => None,
    };
    // A folder's stamp moves with its entries, and a hard link's with changes to its other names.
    let is_steady = matches!(node.stat.kind, Kind::File | Kind::Link) && !node.stat.is_hard_linked;
    let metadata = match &node.stamp {
        Some(stamp) if is_steady => Condition::Stamp(stamp.clone()),
        _ => Condition::Access(node.stat.into()),
    };
    let content = digest.filter(|_| node.stat.kind == Kind::File).map(Condition::Content);
    content.into_iter().chain([metadata]).collect()
}
