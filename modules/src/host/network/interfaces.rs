//! The output of `ip address`, of iproute2 or BusyBox.

use std::net::IpAddr;

use ipnet::IpNet;
use push_transport::Script;
use push_value::{Map, Value, map};

use super::NETWORK;

#[derive(Debug, Default)]
pub(crate) struct Interface {
    pub(crate) name: String,
    is_up: bool,
    parent: Option<String>,
    pub(crate) hardware_address: Option<String>,
    /// Primary ones first.
    pub(crate) addresses: Vec<Address>,
}

#[derive(Debug)]
pub(crate) struct Address {
    pub(crate) ip: IpAddr,
    pub(crate) network: IpNet,
    is_secondary: bool,
    broadcast: Option<String>,
    scope: Option<String>,
    label: String,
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
        let mut names = words.get(1)?.strip_suffix(':')?.split('@').map(String::from);
        Some(Self {
            name: names.next()?,
            parent: names.next(),
            is_up: words.get(2)?.split(['<', ',', '>']).any(|flag| flag == "UP"),
            ..Self::default()
        })
    }

    fn take_detail(&mut self, words: &[&str]) {
        match words {
            ["inet" | "inet6", ..] => self.addresses.extend(Address::parse(words)),
            [kind, address, ..] if kind.starts_with("link/") => {
                self.hardware_address = Some((*address).to_owned());
            }
            _ => {}
        }
    }

    /// As `network.interfaces` has it.
    pub(crate) fn describe(&self) -> Map {
        let mut details = map! { "up" => self.is_up };
        for (key, value) in [("parent", &self.parent), ("hwaddr", &self.hardware_address)] {
            details.extend(value.iter().map(|value| (key.into(), value.into())));
        }
        for address in &self.addresses {
            let (key, description) = address.describe();
            if let Value::List(list) = details.entry(key.into()).or_insert(Value::List(Vec::new()))
            {
                list.push(description.into());
            }
        }
        details
    }
}

impl Address {
    /// `inet 10.0.0.2/24 brd 10.0.0.255 scope global eth0`
    fn parse(words: &[&str]) -> Option<Self> {
        let text = words.get(1)?;
        let network: IpNet =
            text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?;
        let after = |key| {
            words.iter().skip_while(|word| **word != key).nth(1).map(|word| (*word).to_owned())
        };
        Some(Self {
            ip: network.addr(),
            network: network.trunc(),
            is_secondary: words.contains(&"secondary"),
            broadcast: after("brd"),
            scope: after("scope"),
            label: (*words.last()?).to_owned(),
        })
    }

    /// With the name of the list that it belongs in.
    fn describe(&self) -> (&'static str, Map) {
        let (family, mut details) = match self.network {
            IpNet::V4(network) => (
                "inet",
                map! {
                    "netmask" => network.netmask().to_string(),
                    "broadcast" => self.broadcast.as_ref(),
                    "label" => &self.label,
                },
            ),
            IpNet::V6(network) => (
                "inet6",
                map! { "prefixlen" => network.prefix_len().to_string(), "scope" => self.scope.as_ref() },
            ),
        };
        details.shift_insert(0, "address".into(), self.ip.to_string().into());
        if !self.is_secondary {
            return (family, details);
        }
        details.shift_insert(0, "type".into(), family.into());
        ("secondary", details)
    }
}

#[cfg(test)]
mod tests {
    use super::Interface;

    #[test]
    fn vlans_secondary_addresses_and_peers_are_read() {
        let text = "\
3: eth0.7@eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc noqueue state UP
    link/ether 02:fc:00:00:00:01 brd ff:ff:ff:ff:ff:ff link-netnsid 0
    inet 10.0.0.2/24 brd 10.0.0.255 scope global eth0.7
       valid_lft forever preferred_lft forever
    inet 10.0.0.3/24 scope global secondary eth0.7:1
    inet6 fe80::1/64 scope link
4: tun0: <POINTOPOINT,NOARP,LOWER_UP> mtu 1500
    link/none
    inet 10.8.0.1 peer 10.8.0.2/32 scope global tun0
";
        let described: Vec<_> = (Interface::parse_all(text).iter())
            .map(|interface| {
                format!("{} {}", interface.name, push_value::Value::from(interface.describe()))
            })
            .collect();
        assert_eq!(
            described,
            [
                "eth0.7 {'up': True, 'parent': 'eth0', 'hwaddr': '02:fc:00:00:00:01', \
             'inet': [{'address': '10.0.0.2', 'netmask': '255.255.255.0', 'broadcast': '10.0.0.255', 'label': 'eth0.7'}], \
             'inet6': [{'address': 'fe80::1', 'prefixlen': '64', 'scope': 'link'}], \
             'secondary': [{'type': 'inet', 'address': '10.0.0.3', 'netmask': '255.255.255.0', 'broadcast': None, 'label': 'eth0.7:1'}]}",
                "tun0 {'up': False, 'inet': [{'address': '10.8.0.1', 'netmask': '255.255.255.255', 'broadcast': None, 'label': 'tun0'}]}",
            ]
        );
    }
}
