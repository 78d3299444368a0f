//! Hosts named on the command line: `deploy@web[1-3]:2222,db1`.

use std::net::Ipv6Addr;

use itertools::Itertools;

use crate::entry::{is_name, parse_port};
use crate::{Entry, Inventory, range};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the host '{text}': {reason}")]
pub struct HostListError {
    text: String,
    reason: String,
}

impl Inventory {
    /// Reads `[USER@]HOST[:PORT]`, any number of times, separated by commas or spaces.
    ///
    /// A host's id is its name. Where a name occurs twice, the user and the port become part of it.
    pub fn from_host_list(list: &str) -> Result<Self, HostListError> {
        let mut entries = Vec::new();
        for text in split(list) {
            let fail = |reason| HostListError { text: text.to_owned(), reason };
            entries.extend(parse(text).map_err(fail)?);
            if entries.len() > range::MAX_HOSTS {
                return Err(fail(format!("the limit is {} hosts", range::MAX_HOSTS)));
            }
        }
        let mut entries = entries.into_iter().unique_by(full_name).collect_vec();
        let uses = entries.iter().counts_by(|entry| entry.host.clone());
        for entry in entries.iter_mut().filter(|entry| uses[&entry.host] > 1) {
            entry.id = full_name(entry);
        }
        Ok(entries.into_iter().collect())
    }
}

pub(crate) fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let pieces = list.split(move |c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && (c == ',' || c.is_whitespace())
    });
    pieces.filter(|piece| !piece.is_empty())
}

fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let (user, address) = match text.rsplit_once('@') {
        Some((user, address)) if is_name(user) => (Some(user.to_owned()), address),
        Some((user, _)) => return Err(format!("'{user}' is not a user name")),
        None => (None, text),
    };
    let (hosts, port) = expand_address(address, '-')?;
    let entry = |host: String| Entry { user: user.clone(), port, ..Entry::new(&host) };
    Ok(hosts.into_iter().map(entry).collect())
}

/// The hosts and the port of `web[1-3]:22`, `[::1]:22` or `::1`.
pub(crate) fn expand_address(text: &str, dash: char) -> Result<(Vec<String>, Option<u16>), String> {
    let is_ipv6 = |text: &str| {
        let address = text.split_once('%').map_or(text, |(address, _)| address);
        address.parse::<Ipv6Addr>().is_ok()
    };
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !is_ipv6(text) && !port.contains(']') => {
            let number = parse_port(port).ok_or_else(|| format!("'{port}' is not a port"))?;
            (host, Some(number))
        }
        _ => (text, None),
    };
    let hosts = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(address) if is_ipv6(address) => vec![address.to_owned()],
        _ => range::expand(host, dash)?,
    };
    match hosts.iter().find(|host| !is_name(host)) {
        Some(host) => Err(format!("'{host}' is not a host name")),
        None => Ok((hosts, port)),
    }
}

fn full_name(entry: &Entry) -> String {
    let user = entry.user.as_ref().map(|user| format!("{user}@"));
    let (user, host) = (user.unwrap_or_default(), &entry.host);
    match entry.port {
        Some(port) if host.contains(':') => format!("{user}[{host}]:{port}"),
        Some(port) => format!("{user}{host}:{port}"),
        None => format!("{user}{host}"),
    }
}
