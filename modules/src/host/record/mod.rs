//! The log that a run leaves on a host that it changes. Every later release must read it:
//! `tests/records/` has a sample.

mod entry;
mod origin;
mod recorder;

use push_transport::Library;
use serde::{Deserialize, Serialize};

pub(crate) use entry::{AccountEntry, AccountKind, Entry, PathEntry, Settings};
pub use origin::Turn;
pub(crate) use origin::{Origin, Reaction};
pub(crate) use recorder::Recorder;

pub(crate) static HISTORY: Library = Library::new("history", include_str!("history.sh"));

/// Logs of a later format are left alone.
pub(crate) const FORMAT: u32 = 1;

/// Who makes a run, and from what.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The person, as the controller or the CI service knows them.
    pub user: String,
    /// The commit that the state tree is at, if it is in git.
    pub commit: Option<String>,
    /// Whether the working tree differs from that commit.
    pub dirty: bool,
    /// The address of the CI run.
    pub ci: Option<String>,
}

/// The first line of a log.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) format: u32,
    pub(crate) job: String,
    /// Its id in the roster.
    pub(crate) host: String,
    /// Such as `apply`, or `call file.append`.
    pub(crate) command: String,
    /// In seconds since 1970, by the controller's clock.
    pub(crate) time: i64,
    #[serde(flatten)]
    pub(crate) provenance: Provenance,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    Run(Header),
    /// An edit has this line before it is made. A line may be repeated, with the same number.
    Change {
        number: usize,
        parts: Vec<Part>,
    },
    /// The change has been made.
    Done {
        number: usize,
        fingerprint: String,
    },
    /// The run has recorded all that it did.
    End,
}

/// One state's share of a change.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    /// Sorts the parts in the order in which they were made.
    pub(crate) turn: usize,
    pub(crate) origin: Origin,
    pub(crate) entries: Vec<Entry>,
}

impl Line {
    /// It begins with a line break, so that a line which was cut short spoils no other.
    fn encode(&self) -> String {
        format!("\n{}", serde_json::to_string(self).unwrap_or_default())
    }
}
