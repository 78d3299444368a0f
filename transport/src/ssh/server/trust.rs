//! What the configuration says about a server's key.

use std::net::IpAddr;

use crate::error::Error;
use crate::ssh::config::Lookup;
use crate::ssh::host_key::{Policy, Trust};

pub(super) fn trust(lookup: &Lookup<'_>) -> Result<Trust, Error> {
    let files = |keyword: &str, default: [&str; 2]| match lookup.get(keyword) {
        None => Ok(default.map(|path| lookup.local.expand_home(path)).to_vec()),
        Some(files) if files.is("none") => Ok(Vec::new()),
        Some(files) => files.words.iter().map(|path| lookup.path(files, path)).collect(),
    };
    let policies = [
        ("yes", Policy::Strict),
        ("true", Policy::Strict),
        ("ask", Policy::Strict),
        ("accept-new", Policy::AcceptNew),
        ("no", Policy::Lax),
        ("off", Policy::Lax),
        ("false", Policy::Lax),
    ];
    let host = lookup.host()?;
    let loopback =
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let direct = ["proxyjump", "proxycommand"]
        .iter()
        .all(|dialer| lookup.get(dialer).is_none_or(|dialer| dialer.is("none")));
    let policy = match lookup.get("stricthostkeychecking") {
        _ if loopback && direct && lookup.flag("nohostauthenticationforlocalhost", false)? => {
            Policy::Unchecked
        }
        Some(policy) => policy.choose(&policies)?,
        None => Policy::Strict,
    };
    let (host, port) = match lookup.get("hostkeyalias") {
        Some(alias) => (alias.value().to_lowercase(), 22),
        None => (host, lookup.port()?),
    };
    Ok(Trust {
        name: if port == 22 { host.clone() } else { format!("[{host}]:{port}") },
        host,
        policy,
        hash: lookup.flag("hashknownhosts", false)?,
        own_files: files("userknownhostsfile", ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"])?,
        global_files: files(
            "globalknownhostsfile",
            ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
        )?,
    })
}
