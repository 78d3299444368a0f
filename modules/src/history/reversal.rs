//! The net effect of many changes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::log::Logged;
use crate::fs::Snapshot;
use crate::host::record::{AccountEntry, Entry, Origin, PathEntry};

/// One thing to change back. A path's `kept` is a whole path here.
#[derive(Clone)]
pub(super) struct Reversal {
    pub(super) entry: Entry,
    /// The states that changed it.
    pub(super) origins: Vec<Arc<Origin>>,
    /// What else may have been left at the path, as its last edits were never confirmed.
    pub(super) alternatives: Vec<Option<Snapshot>>,
}

impl Reversal {
    pub(super) fn of(entry: Entry) -> Self {
        Self { entry, origins: Vec::new(), alternatives: Vec::new() }
    }

    /// One for each thing, in the order of its first change. A folder that went as a whole parts
    /// the changes within it into those before and those after.
    pub(super) fn net(changes: impl IntoIterator<Item = Logged>) -> Vec<Self> {
        let (mut all, mut open) = (Vec::<Self>::new(), HashMap::<String, usize>::new());
        for Logged { entry, origin, is_confirmed } in changes {
            let folders: Vec<PathBuf> = entry.whole_folders().into_iter().cloned().collect();
            if !folders.is_empty() {
                open.retain(|_, index| {
                    !all[*index]
                        .path()
                        .is_some_and(|path| folders.iter().any(|it| path.starts_with(it)))
                });
            }
            let Some(earlier) = open.get(&entry.key()).map(|index| &mut all[*index]) else {
                if folders.is_empty() && !matches!(entry, Entry::NoInverse) {
                    open.insert(entry.key(), all.len());
                }
                all.push(Self { origins: vec![origin], ..Self::of(entry) });
                continue;
            };
            match &earlier.entry {
                Entry::Path(path) if !is_confirmed => earlier.alternatives.push(path.after.clone()),
                _ => earlier.alternatives.clear(),
            }
            earlier.entry.absorb(entry);
            earlier.origins.push(origin);
        }
        all
    }

    pub(super) fn path(&self) -> Option<&PathBuf> {
        if let Entry::Path(entry) = &self.entry { Some(&entry.path) } else { None }
    }

    /// Whether the changes have cancelled each other.
    pub(super) fn is_void(&self) -> bool {
        match &self.entry {
            Entry::Path(PathEntry { before, after, .. }) => {
                before.is_none() && after.is_none() && self.alternatives.is_empty()
            }
            Entry::Account(AccountEntry { before, after, .. }) => before == after,
            Entry::Package { before, after, .. } => before == after,
            _ => false,
        }
    }
}
