//! Reading the logs that runs have left.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use push_transport::Script;

use crate::host::Host;
use crate::host::record::{Entry, FORMAT, HISTORY, Header, Line, Origin, PathEntry};
use crate::result::Error;

pub(super) struct Log {
    /// `None` if it is damaged, or of a later format.
    pub(super) header: Option<Header>,
    /// In the order in which they were made.
    pub(super) changes: Vec<Logged>,
    /// Its run came to an end, and every line of it can be read.
    pub(super) is_whole: bool,
}

pub(super) struct Logged {
    pub(super) entry: Entry,
    pub(super) origin: Arc<Origin>,
    /// Otherwise the change has failed, or its run was cut short.
    pub(super) is_confirmed: bool,
}

/// The newest `count` logs of `job` that have `text` in them, the oldest first. Both may be empty.
pub(super) async fn read(
    host: &Host,
    job: &str,
    count: usize,
    text: &str,
) -> Result<Vec<Log>, Error> {
    let script = Script::call(&HISTORY, "history_logs").args([job, &count.to_string(), text]);
    let listing = host.perform(&[script.read_only()]).await?;
    let logs = listing.split('\0').skip(1).tuples().map(|(path, text)| Log::parse(path, text));
    Ok(logs.collect_vec().into_iter().rev().collect())
}

impl Log {
    fn parse(path: &str, text: &str) -> Self {
        let (mut header, mut changes, mut done) = (None, BTreeMap::new(), BTreeMap::new());
        let (mut has_end, mut is_damaged) = (false, false);
        for line in text.lines().filter(|line| !line.is_empty()) {
            match serde_json::from_str(line) {
                Ok(Line::Run(first)) => header = Some(first).filter(|it| it.format == FORMAT),
                Ok(Line::Change { number, parts }) => drop(changes.insert(number, parts)),
                Ok(Line::Done { number, fingerprint }) => drop(done.insert(number, fingerprint)),
                Ok(Line::End) => has_end = true,
                Err(_) => is_damaged = true,
            }
        }
        // A full disk may have taken a line, and had room again for the next.
        is_damaged |= done.keys().any(|number| !changes.contains_key(number));
        let parts = changes.into_iter().filter(|_| header.is_some());
        let parts =
            parts.flat_map(|(number, parts)| parts.into_iter().map(move |part| (number, part)));
        let mut changes = Vec::new();
        for (number, part) in parts.sorted_by_key(|(_, part)| part.turn) {
            let (origin, fingerprint) = (Arc::new(part.origin), done.get(&number));
            for mut entry in part.entries {
                entry.set_fingerprint(fingerprint.map_or("", String::as_str));
                if let Entry::Path(PathEntry { kept: Some(kept), .. }) = &mut entry {
                    *kept = format!("{}.kept/{kept}", path.trim_end_matches(".log"));
                }
                changes.push(Logged {
                    entry,
                    origin: origin.clone(),
                    is_confirmed: fingerprint.is_some(),
                });
            }
        }
        Self { is_whole: header.is_some() && has_end && !is_damaged, header, changes }
    }
}
