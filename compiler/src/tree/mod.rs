//! The folders that states and pillar come from, and all that is read from them once for the fleet.

mod files;
mod listing;
mod memo;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use files::Files;
pub use files::{FileError, Roots};
pub use listing::{Entry, EntryKind, Listing};
pub(crate) use memo::Memo;

/// Which of the two trees a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    State,
    Pillar,
}

/// File roots and pillar roots, by environment. Share one among all hosts of a job.
pub struct Tree {
    states: Files,
    pillar: Files,
}

impl Tree {
    pub fn new(file_roots: Roots, pillar_roots: Roots) -> Self {
        Self {
            states: Files::new(file_roots),
            pillar: Files::new(pillar_roots),
        }
    }

    /// The file that `salt://path` means: from the first root that has it.
    pub fn find(&self, saltenv: &str, path: &str) -> Option<PathBuf> {
        self.states.find(saltenv, path)
    }

    /// Everything under `salt://folder`, merged over the roots.
    pub fn list(&self, saltenv: &str, folder: &str) -> Result<Arc<Listing>, FileError> {
        self.states.list(saltenv, folder)
    }

    /// The text of `salt://path`, without its byte order mark.
    pub fn read(&self, saltenv: &str, path: &str) -> Result<Arc<str>, FileError> {
        self.states.read(saltenv, path)
    }

    pub(crate) fn files(&self, kind: Kind) -> &Files {
        match kind {
            Kind::State => &self.states,
            Kind::Pillar => &self.pillar,
        }
    }
}
