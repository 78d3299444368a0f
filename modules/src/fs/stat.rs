//! What `stat` says of a path.

use push_transport::Identity;
use serde::{Deserialize, Serialize};

pub(crate) const SET_ID_BITS: u32 = 0o6000;
pub(crate) const SET_GID_BIT: u32 = 0o2000;

/// Inode, size and time of last change.
pub(crate) const STAMP_FORMAT: &str = "%i %s %z";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A device, socket or pipe.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) kind: Kind,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    pub(crate) mode: u32,
    pub(crate) size: u64,
    pub(crate) device: u64,
    /// `None` for something that is yet to be made.
    pub(crate) inode: Option<u64>,
    /// Whether it is a file with more than one name.
    pub(crate) is_hard_linked: bool,
}

impl Stat {
    /// Whether both are the one entry, perhaps seen through two mounts. Hard links are two.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.inode.is_some()
            && !self.is_hard_linked
            && (self.device, self.inode) == (other.device, other.inode)
    }

    /// The group that the kernel gives to something made in this folder.
    pub(crate) fn group_of_new(&self, creator: &Identity) -> u32 {
        if self.mode & SET_GID_BIT == 0 { creator.gid } else { self.gid }
    }
}
