//! Changes to files whose effect is known beforehand.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Check, Content, Prior, Snapshot, Stat, is_temporary};

/// One change at one resolved path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub(crate) path: PathBuf,
    pub(crate) operation: Operation,
    /// What it was planned from. In a stored change these are among its preconditions.
    #[serde(skip)]
    pub(crate) checks: Vec<Check>,
    /// Without it, the edit is recorded as one that has no inverse.
    #[serde(skip)]
    pub(crate) prior: Option<Prior>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Operation {
    MakeFolder {
        mode: Option<u32>,
    },
    /// Puts a whole new file in place with a rename, so that a failure leaves the old one.
    Write {
        content: Content,
        access: Access,
        attributes: Attributes,
        folder: Folder,
    },
    /// Writes into the file that is there, which keeps its hard links and mounts.
    Overwrite {
        content: Content,
    },
    /// Adds to the end of the file, beside any process that has it open. `content` is the whole.
    Append {
        content: Bytes,
        old_size: usize,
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
    /// Only if it is empty.
    RemoveFolder,
    /// Puts a copy of `source` in place, with its attributes and all below it.
    CopyFrom {
        source: PathBuf,
        snapshot: Snapshot,
    },
    /// What is at the path goes only once the move has succeeded.
    MoveFrom {
        source: PathBuf,
    },
}

/// Where a written file gets its ACL and extended attributes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Attributes {
    /// From its folder, as any new file does.
    New,
    /// Its mode too, which a default ACL may make other than expected.
    NewWithDefaultMode,
    /// From a file. With `has_access`, that also has the right owner and mode.
    Of { path: PathBuf, has_access: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Folder {
    pub(crate) is_setgid: bool,
    /// The group that a new file there starts with.
    pub(crate) new_gid: u32,
}

impl Edit {
    /// An edit without preconditions, for a temporary file of push's own.
    pub(crate) fn unchecked(path: PathBuf, operation: Operation) -> Self {
        Self { path, operation, checks: Vec::new(), prior: None }
    }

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
            Operation::Append { content, old_size } => (content.len() - old_size) as u64,
            _ => 0,
        }
    }

    /// The edit that removes what this one has created.
    #[must_use]
    pub fn removal(&self) -> Self {
        let is_folder = matches!(self.operation, Operation::MakeFolder { .. });
        Self::unchecked(
            self.path.clone(),
            if is_folder { Operation::RemoveFolder } else { Operation::Remove },
        )
    }

    /// Whether it is only to a temporary file, or to a copy of one that a later edit changes.
    pub(crate) fn is_preparation(&self) -> bool {
        is_temporary(&self.path)
            || matches!(&self.operation, Operation::Write { attributes: Attributes::Of { path, .. }, .. } if *path != self.path)
    }

    pub(crate) fn creates(&self) -> bool {
        use Operation::{CopyFrom, Link, MakeFolder, MoveFrom, Write};
        matches!(
            self.operation,
            MakeFolder { .. } | Write { .. } | Link { .. } | MoveFrom { .. } | CopyFrom { .. }
        )
    }
}
