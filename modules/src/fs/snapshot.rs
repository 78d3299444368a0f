//! What is at a path, as the host's records keep it.

use serde::{Deserialize, Serialize};

use super::{Kind, Stat};

/// What is `None` is not known, or was not touched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) gid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<u32>,
    /// A file's digest, a link's target, or a fingerprint that the host has computed. It is empty
    /// for as long as that is awaited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) content: Option<String>,
}

/// What an edit needs besides its operation in order to be recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prior {
    /// `None` if nothing is at its path.
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) size: u64,
    pub(crate) items: Vec<Item>,
}

/// Lines that have a name of their own within a file or a crontab: a key, a job or a variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) user: String,
    pub(crate) name: String,
    pub(crate) is_new: bool,
    /// With no end to its last line. `None` if it is removed.
    pub(crate) text: Option<String>,
}

impl Snapshot {
    pub(crate) fn of(stat: &Stat, content: Option<String>) -> Self {
        let mode = Some(stat.mode).filter(|_| stat.kind != Kind::Link);
        Self { kind: Some(stat.kind), uid: Some(stat.uid), gid: Some(stat.gid), mode, content }
    }

    /// With what it leaves open taken from `earlier`.
    #[must_use]
    pub(crate) fn over(self, earlier: Self) -> Self {
        Self {
            kind: self.kind.or(earlier.kind),
            uid: self.uid.or(earlier.uid),
            gid: self.gid.or(earlier.gid),
            mode: self.mode.or(earlier.mode),
            content: self.content.or(earlier.content),
        }
    }

    /// The first thing but the content in which `stat` is not as this says.
    pub(crate) fn difference(&self, stat: &Stat) -> Option<&'static str> {
        // A folder inherits the set-group-id bit.
        let bits = if stat.kind == Kind::Folder { 0o777 } else { 0o7777 };
        let differences = [
            (self.kind.is_some_and(|kind| kind != stat.kind), "kind"),
            (self.uid.is_some_and(|uid| uid != stat.uid), "owner"),
            (self.gid.is_some_and(|gid| gid != stat.gid), "group"),
            (self.mode.is_some_and(|mode| mode & bits != stat.mode & bits), "mode"),
        ];
        differences.into_iter().find_map(|(differs, word)| differs.then_some(word))
    }
}
