//! Arithmetic on addresses: the parts of `network.*` that ask no host, and Salt's address filters.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use itertools::Itertools;

use crate::python::{Argument, Arguments, Builtin, Dict, Python, Result, Value, View, fail, list};

pub(crate) const FILTERS: &[(&str, Builtin)] = &[
    ("is_ip", |call| is_address(call, None)),
    ("is_ipv4", |call| is_address(call, Some(4))),
    ("is_ipv6", |call| is_address(call, Some(6))),
    ("ipaddr", |call| convert(call, None, Address::text)),
    ("ipv4", |call| convert(call, Some(4), Address::text)),
    ("ipv6", |call| convert(call, Some(6), Address::text)),
    ("ip_host", |call| convert(call, None, |it| Ok(it.network.to_string().into()))),
    ("network_hosts", |call| convert(call, None, Address::hosts)),
    ("network_size", |call| convert(call, None, Address::size)),
    ("filter_by_networks", filter_by_networks),
    ("ipwrap", |call| bracket(call.only()?.value()?)),
];

/// As Python's `ipaddress` has them.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 \
    64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const RESERVED: &str =
    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

/// An address, with the length of its network's prefix if one was written.
#[derive(Clone, Copy)]
struct Address {
    network: IpNet,
    has_prefix: bool,
}

impl Address {
    fn parse(text: &str) -> Option<Self> {
        let (address, mask) =
            text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
        let address: IpAddr = address.parse().ok()?;
        let network = match mask.map(|mask| (mask.parse(), mask.parse::<Ipv4Addr>())) {
            None => address.into(),
            Some((Ok(length), _)) => IpNet::new(address, length).ok()?,
            Some((_, mask)) => IpNet::with_netmask(address, mask.ok()?.into()).ok()?,
        };
        Some(Self { network, has_prefix: mask.is_some() })
    }

    fn of(value: &Value) -> Result<Self> {
        let text = value.text()?;
        Self::parse(&text).ok_or_else(|| fail(format!("'{text}' is not an IP address or network")))
    }

    fn version(self) -> i128 {
        if self.network.addr().is_ipv4() { 4 } else { 6 }
    }

    fn is_within(self, networks: &str) -> bool {
        let mut networks = networks.split(' ').filter_map(|it| it.parse::<IpNet>().ok());
        networks.any(|network| network.contains(&self.network.addr().to_canonical()))
    }

    fn is(self, kind: &str) -> Result<bool> {
        let address = self.network.addr();
        Ok(match kind {
            "private" => self.is_within(PRIVATE),
            "global" | "public" => !self.is_within(PRIVATE),
            "link-local" | "linklocal" | "link_local" | "ll" => {
                self.is_within("169.254.0.0/16 fe80::/10")
            }
            "site-local" | "site_local" | "sl" => self.is_within("fec0::/10"),
            "reserved" => self.is_within(RESERVED),
            "loopback" | "lo" => address.is_loopback(),
            "multicast" => address.is_multicast(),
            "unspecified" => address.is_unspecified(),
            _ => return Err(fail(format!("'{kind}' is not a kind of address"))),
        })
    }

    fn text(self) -> Result {
        Ok(if self.has_prefix { self.network.to_string() } else { self.network.addr().to_string() }
            .into())
    }

    fn hosts(self) -> Result {
        let has_router_address = self.version() == 6 && self.network.prefix_len() < 127;
        list(
            self.network
                .trunc()
                .hosts()
                .skip(has_router_address.into())
                .map(|host| host.to_string()),
        )
    }

    fn size(self) -> Result {
        let bits = self.network.max_prefix_len() - self.network.prefix_len();
        2_i128
            .checked_pow(bits.into())
            .map(Value::from)
            .ok_or_else(|| fail("integers are limited to 128 bits"))
    }
}

/// The address in `value`, if it is one of the wanted version and kinds.
fn accept(value: &Value, version: Option<i128>, kinds: &Argument) -> Result<Option<Address>> {
    let address = value.defined()?.as_str().and_then(Address::parse);
    let mut address = address.filter(|it| version.is_none_or(|version| it.version() == version));
    for kind in kinds.str_or("")?.split(',').map(str::trim).filter(|kind| !kind.is_empty()) {
        if address.map(|it| it.is(kind)).transpose()? == Some(false) {
            address = None;
        }
    }
    Ok(address)
}

fn is_address(call: Arguments, version: Option<i128>) -> Result {
    let [value, kinds] = call.bind(["value", "options"])?;
    Ok(accept(value.value()?, version, &kinds)?.is_some().into())
}

/// Converts one address, or those of a list, IPv4 first.
fn convert(call: Arguments, version: Option<i128>, convert: fn(Address) -> Result) -> Result {
    let [value, kinds, chosen] = call.bind(["value", "options", "version"])?;
    let version = version.or(chosen.given().map(Argument::int).transpose()?);
    let View::List(items) = value.value()?.view() else {
        return accept(value.value()?, version, &kinds)?.map_or(Ok(().into()), convert);
    };
    let addresses = items.iter().map(|item| accept(&item, version, &kinds)).flatten_ok();
    let addresses =
        addresses.collect::<Result<Vec<_>>>()?.into_iter().sorted_by_key(|it| it.version());
    list(addresses.map(convert).collect::<Result<Vec<_>>>()?)
}

fn filter_by_networks(call: Arguments) -> Result {
    let [values, networks] = call.bind(["values", "networks"])?;
    let Some(networks) = networks.given() else {
        return values.value().cloned();
    };
    let networks = networks.items()?.iter().map(Address::of).collect::<Result<Vec<_>>>()?;
    let filter = |addresses: &Value| {
        let mut kept = Vec::new();
        for value in addresses.items()? {
            let address = Address::of(&value)?.network;
            kept.extend(
                networks.iter().filter(|it| it.network.contains(&address)).map(|_| value.clone()),
            );
        }
        list(kept)
    };
    match values.value()?.as_dict() {
        Some(dict) => Dict::of(
            dict.pairs()?
                .into_iter()
                .map(|(key, value)| Ok((key, filter(&value)?)))
                .collect::<Result<Vec<_>>>()?,
        ),
        None => filter(values.value()?),
    }
}

fn bracket(value: &Value) -> Result {
    let one = |value: Value| match value.as_str().and_then(Address::parse) {
        Some(address) if address.version() == 6 => format!("[{}]", address.network.addr()).into(),
        _ => value,
    };
    match value.view() {
        View::List(items) => list(items.iter().map(one)),
        _ => Ok(one(value.clone())),
    }
}

pub(crate) fn is_kind(call: Arguments, kind: &str) -> Result {
    Address::of(call.bind(["ip_addr"])?[0].value()?)?.is(kind).map(Value::from)
}

pub(crate) fn network_of(call: Arguments) -> Result {
    let [address, mask] = call.bind(["ip_addr", "netmask"])?;
    let mask = mask.given().map(|mask| mask.text().map(|it| format!("/{it}"))).transpose()?;
    let address = Address::of(&(address.text()?.into_owned() + &mask.unwrap_or_default()).into())?;
    Ok(address.network.trunc().to_string().into())
}

pub(crate) fn describe(call: Arguments) -> Result {
    let network = Address::of(call.bind(["cidr"])?[0].value()?)?.network;
    let parts = [
        ("network", network.network()),
        ("netmask", network.netmask()),
        ("broadcast", network.broadcast()),
    ];
    Dict::of(parts.map(|(name, address)| (name, address.to_string())))
}

pub(crate) fn is_in_subnet(call: Arguments) -> Result {
    let [addresses, subnet] = call.bind(["ip_addr", "cidr"])?;
    let addresses =
        if addresses.list().is_ok() { addresses.items()? } else { vec![addresses.or(())] };
    let addresses = addresses.iter().map(Address::of).collect::<Result<Vec<_>>>()?;
    // To Salt, a subnet with host bits set holds nothing.
    let subnet =
        Address::parse(&subnet.text()?).map(|it| it.network).filter(|it| it.trunc() == *it);
    Ok(subnet.is_some_and(|subnet| addresses.iter().any(|it| subnet.contains(&it.network))).into())
}

pub(crate) fn reverse_name(call: Arguments) -> Result {
    Ok(Value::from(match Address::of(call.bind(["ip_addr"])?[0].value()?)?.network.addr() {
        IpAddr::V4(address) => address.octets().iter().rev().join(".") + ".in-addr.arpa",
        IpAddr::V6(address) => hex::encode(address.octets()).chars().rev().join(".") + ".ip6.arpa",
    }))
}
