//! Changes to files whose effect is known beforehand, so that many can share a round trip.

mod archive;
mod diff;
mod draft;
mod editor;
mod ownership;
mod text;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use diff::unified_diff;
pub(crate) use draft::Draft;
pub use editor::Editor;
pub(crate) use editor::temporary_name;
pub(crate) use ownership::{Ownership, Permissions};
pub(crate) use text::{Text, bytewise, join_lines};
pub(crate) use write::{NEW_FILE, WriteOptions};

use crate::content::Content;
use crate::facts::Stat;

/// One change at one resolved path.
#[derive(Clone, Debug)]
pub struct Edit {
    pub(crate) path: PathBuf,
    pub(crate) operation: Operation,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    MakeFolder {
        mode: Option<u32>,
    },
    /// Puts a whole new file in place with a rename, so that a failure leaves the old one.
    Write {
        content: Content,
        access: Access,
        folder: Folder,
    },
    /// Writes into the file that is there, which keeps its hard links and mounts.
    Overwrite {
        content: Content,
    },
    /// Makes a link, or points an existing one elsewhere.
    Link {
        target: PathBuf,
    },
    /// Of a link itself, not of what it points to.
    Own {
        uid: Option<u32>,
        gid: Option<u32>,
    },
    Mode {
        mode: u32,
    },
    /// With everything below it.
    Remove,
    MoveFrom {
        source: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    pub(crate) mode: u32,
}

impl From<Stat> for Access {
    fn from(Stat { uid, gid, mode, .. }: Stat) -> Self {
        Self { uid, gid, mode }
    }
}

/// What a write needs to know of the folder that it is made in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Folder {
    pub(crate) device: u64,
    /// The group that a new file there starts with.
    pub(crate) new_gid: u32,
}

impl Edit {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let source = match &self.operation {
            Operation::MoveFrom { source } => Some(source.as_path()),
            _ => None,
        };
        source.into_iter().chain([self.path.as_path()])
    }

    /// How many bytes it sends to the host.
    pub fn size(&self) -> u64 {
        match &self.operation {
            Operation::Write { content, .. } | Operation::Overwrite { content } => content.size(),
            _ => 0,
        }
    }

    /// The edit that removes what is at this one's path.
    #[must_use]
    pub fn removal(&self) -> Self {
        Self { path: self.path.clone(), operation: Operation::Remove }
    }

    pub(crate) fn creates(&self) -> bool {
        use Operation::{Link, MakeFolder, MoveFrom, Write};
        matches!(self.operation, MakeFolder { .. } | Write { .. } | Link { .. } | MoveFrom { .. })
    }
}
