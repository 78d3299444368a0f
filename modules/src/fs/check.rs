//! Preconditions: what a plan took to be true of the host, tested there just before it acts.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::{Library, Script};
use serde::{Deserialize, Serialize};

use super::{Access, Digest, Kind, PATHS_PER_PROCESS, STAMP_FORMAT, bytes};

static CHECK: Library = Library::new("check", include_str!("check.sh"));

/// The status of a script whose precondition does not hold. It prints the path.
pub(crate) const STALE: i32 = 75;

/// Something that must still be true of a resolved path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    pub(crate) path: PathBuf,
    pub(crate) condition: Condition,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    /// `None` if nothing may be there. It takes no process to test.
    Kind(Option<Kind>),
    Access(Access),
    /// Inode, size and time of last change, as `stat` printed them.
    Stamp(String),
    /// A clock can miss a change within one of its ticks; a digest cannot.
    Content(Digest),
    /// The file may have grown, as a log does, but not by any of the lines in `lacks`.
    Prefix {
        size: u64,
        digest: Digest,
        lacks: Vec<String>,
    },
}

impl Check {
    pub(crate) fn new(path: &Path, condition: Condition) -> Self {
        Self { path: path.to_owned(), condition }
    }

    /// Scripts that fail unless all of `checks` hold. Hundreds of paths share each process.
    pub fn scripts<'c>(checks: impl IntoIterator<Item = &'c Self>) -> Vec<Script> {
        let call = |function| Script::call(&CHECK, function).read_only();
        let (mut kinds, mut prefixes) = (Vec::new(), Vec::new());
        let (mut digests, mut accesses, mut stamps) = (Vec::new(), Vec::new(), Vec::new());
        for Self { path, condition } in checks.into_iter().unique() {
            let path = bytes(path);
            match condition {
                Condition::Kind(kind) => kinds.extend([kind_name(*kind).as_bytes(), path]),
                Condition::Access(Access { uid, gid, mode }) => {
                    accesses.push((path, format!("{mode:o} {uid} {gid}")));
                }
                Condition::Stamp(stamp) => stamps.push((path, stamp.clone())),
                Condition::Content(digest) => digests.push((path, digest.to_hex())),
                Condition::Prefix { size, digest, lacks } => {
                    let start = [size.to_string(), digest.to_hex()];
                    prefixes.push(call("check_prefix").arg(path).args(start).args(lacks));
                }
            }
        }
        // Kinds go first, as reading what has become a pipe would never end. Stamps go last, as
        // they are quick and notice a change made while the digests were computed.
        let mut scripts = Vec::new();
        scripts.extend((!kinds.is_empty()).then(|| call("check_kinds").args(kinds)));
        scripts.extend(prefixes);
        for (format, lines) in [("", digests), ("%a %u %g", accesses), (STAMP_FORMAT, stamps)] {
            scripts.extend(lines.chunks(PATHS_PER_PROCESS).map(|lines| {
                let expected = lines.iter().map(|(_, line)| line).join("\n");
                call("check_lines").arg(format).arg(expected).args(lines.iter().map(|line| line.0))
            }));
        }
        scripts
    }
}

fn kind_name(kind: Option<Kind>) -> &'static str {
    match kind {
        None => "none",
        Some(Kind::File) => "file",
        Some(Kind::Folder) => "folder",
        Some(Kind::Link) => "link",
        Some(Kind::Special) => "special",
    }
}
