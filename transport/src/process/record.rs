//! A process's record on the host: the file `job.ID`, with its output in `job.ID.1` and `job.ID.2`.
//!
//! An id is a stem, a digest of the command and a count. The stem is the day, a hyphen, a digest of
//! the owner's name and a random token. Later releases must go on finding records by these.

use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::script::{Library, Script};
use crate::shell::{Progress, token};

pub(super) static PROCESS: Library = Library::new("push-process", include_str!("process.sh"));

/// Records that nobody collected are removed after this many days.
const KEPT_DAYS: u64 = 7;

pub(crate) fn new_stem(owner: &str) -> String {
    format!("{}-{}{}", today(), owner_prefix(owner), token())
}

/// What follows the day in the ids of this owner's records.
pub(crate) fn owner_prefix(owner: &str) -> String {
    hex::encode(&Sha256::digest(owner)[..8])
}

/// The id of a command's record, less the count.
pub(crate) fn name(stem: &str, identity: &[u8]) -> String {
    format!("{stem}{}", hex::encode(&Sha256::digest([stem.as_bytes(), identity].concat())[..8]))
}

/// Whether `id` is that of a command with this identity, under any stem.
pub(crate) fn is_of(id: &str, identity: &[u8]) -> bool {
    // All stems are equally long.
    id.get(..new_stem("").len()).is_some_and(|stem| id.starts_with(&name(stem, identity)))
}

/// Whether the record of this id is old enough for any run to remove it, by tomorrow.
pub(crate) fn may_have_expired(id: &str) -> bool {
    let day = id.split_once('-').and_then(|(day, _)| day.parse::<u64>().ok());
    day.is_none_or(|day| today().saturating_sub(day) >= KEPT_DAYS)
}

/// Prints the ids of the records that have one of these prefixes after their day.
pub(crate) fn list(prefixes: &[String]) -> Script {
    Script::call(&PROCESS, "push_list").args(prefixes)
}

pub(crate) fn read_journal(id: &str) -> Script {
    Script::call(&PROCESS, "push_read_journal").arg(id)
}

/// Has the host repeat what it knows of a process. Fails if its runner is gone.
pub(crate) fn report(id: &str, progress: &Progress) -> Script {
    Script::call(&PROCESS, "push_report").args([id, &progress.runner])
}

/// Removes these records, and any that have expired.
pub(crate) fn remove(ids: &[String]) -> Script {
    Script::call(&PROCESS, "push_remove")
        .arg(today().saturating_sub(KEPT_DAYS).to_string())
        .args(ids)
}

fn today() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400
}
