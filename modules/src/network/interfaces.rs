//! The output of `ip address`, of iproute2 or BusyBox.

use std::net::IpAddr;

use push_transport::Script;

use super::NETWORK;

#[derive(Debug, Default)]
pub(crate) struct Interface {
    pub(crate) name: String,
    pub(crate) hardware_address: Option<String>,
    /// Primary ones first.
    pub(crate) addresses: Vec<Address>,
}

#[derive(Debug)]
pub(crate) struct Address {
    pub(crate) ip: IpAddr,
    pub(crate) is_secondary: bool,
}

impl Interface {
    pub(crate) fn script() -> Script {
        Script::call(&NETWORK, "network_interfaces")
    }

    pub(crate) fn parse_all(text: &str) -> Vec<Self> {
        let mut interfaces: Vec<Self> = Vec::new();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            if !line.starts_with(' ') {
                interfaces.extend(Self::parse_heading(&words));
            } else if let Some(interface) = interfaces.last_mut() {
                interface.take_detail(&words);
            }
        }
        for interface in &mut interfaces {
            interface.addresses.sort_by_key(|a| a.is_secondary);
        }
        interfaces
    }

    /// `3: eth0.7@eth0: <BROADCAST,UP> mtu 1500`
    fn parse_heading(words: &[&str]) -> Option<Self> {
        let name = words.get(1)?.strip_suffix(':')?;
        let name = name.split_once('@').map_or(name, |(name, _)| name);
        Some(Self {
            name: name.to_owned(),
            ..Self::default()
        })
    }

    fn take_detail(&mut self, words: &[&str]) {
        match words {
            ["inet" | "inet6", ..] => self.addresses.extend(Address::parse(words)),
            [kind, address, ..] if kind.starts_with("link") => {
                self.hardware_address = Some((*address).to_owned());
            }
            _ => {}
        }
    }
}

impl Address {
    /// `inet 10.0.0.2/24 brd 10.0.0.255 scope global eth0`
    fn parse(words: &[&str]) -> Option<Self> {
        Some(Self {
            ip: words.get(1)?.split('/').next()?.parse().ok()?,
            is_secondary: words.contains(&"secondary"),
        })
    }
}
