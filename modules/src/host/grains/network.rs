//! Names, addresses, gateways and name servers.

use std::net::IpAddr;

use itertools::Itertools;
use push_value::{Map, Value, map};

use super::basics::first_of;
use super::groups::{Source, attempt};
use crate::host::network::{Interface, Resolution};

pub(super) static NAMES: Source = Source {
    names: &["fqdn", "host", "domain", "fqdn_ip4", "fqdn_ip6"],
    scripts: |_| vec![first_of(&["/proc/sys/kernel/hostname"]), Resolution::script(None)],
    read: |answers| {
        let (own, resolution) = (answers.text(), Resolution::parse(&answers.text()));
        let fqdn = resolution.canonical_name.unwrap_or(own);
        let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
        map! {
            "fqdn" => &fqdn,
            "host" => host,
            "domain" => domain,
            "fqdn_ip4" => spell(&resolution.addresses, IpAddr::is_ipv4),
            "fqdn_ip6" => spell(&resolution.addresses, IpAddr::is_ipv6),
        }
    },
};

pub(super) static ADDRESSES: Source = Source {
    names: &[
        "ipv4",
        "ipv6",
        "ip_interfaces",
        "ip4_interfaces",
        "ip6_interfaces",
        "hwaddr_interfaces",
    ],
    scripts: |_| vec![Interface::script()],
    read: |answers| addresses(&Interface::parse_all(&answers.text())),
};

pub(super) static GATEWAYS: Source = Source {
    names: &["ip_gw", "ip4_gw", "ip6_gw"],
    scripts: |_| ["-4", "-6"].map(|v| attempt(&["ip", v, "route", "show"])).into(),
    read: |answers| {
        let Some(four) = answers.optional() else {
            return Map::new();
        };
        let (four, six) = (gateway(&four), gateway(&answers.text()));
        map! { "ip_gw" => four.is_truthy() || six.is_truthy(), "ip4_gw" => four, "ip6_gw" => six }
    },
};

pub(super) static RESOLVER: Source = Source {
    names: &["dns"],
    scripts: |_| vec![first_of(&["/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"])],
    read: |answers| Map::from_iter(answers.optional().map(|text| ("dns", resolver(&text)))),
};

fn spell(addresses: &[IpAddr], is_wanted: fn(&IpAddr) -> bool) -> Value {
    let wanted = addresses.iter().filter(|address| is_wanted(address));
    wanted.map(IpAddr::to_string).collect()
}

fn addresses(interfaces: &[Interface]) -> Map {
    let of = |interface: &Interface| interface.addresses.iter().map(|a| a.ip).collect_vec();
    let by_interface = |is_wanted| -> Map {
        (interfaces.iter())
            .map(|interface| (&interface.name, spell(&of(interface), is_wanted)))
            .collect()
    };
    let all = interfaces.iter().flat_map(of).sorted().dedup().collect_vec();
    let hardware: Map = (interfaces.iter())
        .filter_map(|interface| Some((&interface.name, interface.hardware_address.as_ref()?)))
        .collect();
    map! {
        "ipv4" => spell(&all, IpAddr::is_ipv4),
        "ipv6" => spell(&all, IpAddr::is_ipv6),
        "ip_interfaces" => by_interface(|_| true),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "hwaddr_interfaces" => hardware,
    }
}

/// The default route's next hop; or else whether there is such a route.
fn gateway(routes: &str) -> Value {
    let route = routes.lines().find(|line| line.starts_with("default"));
    match route.map(|line| line.split_whitespace().collect_vec()).as_deref() {
        Some([_, "via", hop, ..]) => (*hop).into(),
        route => route.is_some().into(),
    }
}

fn resolver(text: &str) -> Map {
    let (mut servers, mut options, mut sort_list) = (Vec::new(), Vec::new(), Vec::new());
    let (mut domain, mut search) = ("", Vec::new());
    for line in text.lines() {
        let words = line.split_whitespace();
        let words = words.take_while(|word| !word.starts_with(['#', ';']));
        match words.collect_vec().as_slice() {
            ["nameserver", address, ..] => servers.extend(address.parse::<IpAddr>().ok()),
            ["domain", name, ..] => domain = name,
            ["search", names @ ..] => search = names.to_vec(),
            ["sortlist", networks @ ..] => sort_list.extend_from_slice(networks),
            // Salt keeps only the first option of a line.
            ["options", option, ..] => options.push(*option),
            _ => {}
        }
    }
    let servers = servers.into_iter().unique().collect_vec();
    map! {
        "nameservers" => spell(&servers, |_| true),
        "ip4_nameservers" => spell(&servers, IpAddr::is_ipv4),
        "ip6_nameservers" => spell(&servers, IpAddr::is_ipv6),
        "sortlist" => sort_list,
        "domain" => domain,
        "search" => search,
        "options" => Value::from_iter(options.into_iter().unique()),
    }
}
