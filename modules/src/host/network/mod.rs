//! A host's interfaces and name resolution, for grains and for functions.

mod interfaces;

use std::net::IpAddr;

use itertools::Itertools;
use push_transport::{Library, Script};

pub(crate) use interfaces::Interface;

static NETWORK: Library = Library::new("network", include_str!("network.sh"));

/// What the host's resolver says of a name.
pub(crate) struct Resolution {
    pub(crate) canonical_name: Option<String>,
    pub(crate) addresses: Vec<IpAddr>,
}

impl Resolution {
    /// Without a name, it is about the host's own.
    pub(crate) fn script(name: Option<&str>) -> Script {
        Script::call(&NETWORK, "network_resolve").args(name)
    }

    pub(crate) fn parse(text: &str) -> Self {
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        let mut names = rows.clone().map(|(_, name)| name.trim());
        Self {
            canonical_name: names.find(|name| !name.is_empty()).map(String::from),
            addresses: (rows.filter_map(|(address, _)| address.parse().ok())).unique().collect(),
        }
    }
}
