//! Hosts named on the command line: `deploy@web[1-3]:2222,db1`.

use itertools::Itertools;

use crate::host_names::{MAX_HOSTS, expand_address, is_name, split};
use crate::inventory::Inventory;
use crate::roster_entry::RosterEntry;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the host '{text}': {reason}")]
pub struct HostListError {
    text: String,
    reason: String,
}

/// Reads `[USER@]HOST[:PORT]`, any number of times, separated by commas or spaces.
///
/// A host's id is its name. Where a name occurs twice, the user and the port become part of it.
pub fn parse_host_list(list: &str) -> Result<Inventory, HostListError> {
    let mut entries = Vec::new();
    for text in split(list) {
        let fail = |reason| HostListError { text: text.to_owned(), reason };
        entries.extend(parse(text).map_err(fail)?);
        if entries.len() > MAX_HOSTS {
            return Err(fail(format!("the limit is {} hosts", MAX_HOSTS)));
        }
    }
    let mut entries = entries.into_iter().unique_by(full_name).collect_vec();
    let uses = entries.iter().counts_by(|entry| entry.host.clone());
    for entry in entries.iter_mut().filter(|entry| uses[&entry.host] > 1) {
        entry.id = full_name(entry);
    }
    Ok(entries.into_iter().collect())
}

fn parse(text: &str) -> Result<Vec<RosterEntry>, String> {
    let (user, address) = match text.rsplit_once('@') {
        Some((user, address)) if is_name(user) => (Some(user.to_owned()), address),
        Some((user, _)) => return Err(format!("'{user}' is not a user name")),
        None => (None, text),
    };
    let (hosts, port) = expand_address(address, '-')?;
    let entry = |host: String| RosterEntry { user: user.clone(), port, ..RosterEntry::new(&host) };
    Ok(hosts.into_iter().map(entry).collect())
}

fn full_name(entry: &RosterEntry) -> String {
    let user = entry.user.as_ref().map(|user| format!("{user}@"));
    let (user, host) = (user.unwrap_or_default(), &entry.host);
    match entry.port {
        Some(port) if host.contains(':') => format!("{user}[{host}]:{port}"),
        Some(port) => format!("{user}{host}:{port}"),
        None => format!("{user}{host}"),
    }
}
