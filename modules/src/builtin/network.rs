//! The `network.*` functions that need a host.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;
use push_compiler::Call;
use push_transport::{Command, End, Script};
use push_value::{Map, Value, fnmatch};

use super::shell::output;
use crate::args::{Arguments, Function};
use crate::host::network::Interface;
use crate::host::tool::NOT_FOUND;
use crate::host::{Action, Host, Returned, ask};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("network.get_fqdn()", "The host's full name.", |_| grain("fqdn")),
    Function::new("network.get_hostname()", "The host's name, as it is now.", |_| {
        Action::asking(Script::program("uname").arg("-n"), |reply| output(&reply))
    }),
    Function::new("network.hw_addr(iface)", "An interface's hardware address.", hardware_address),
    Function::new("network.hwaddr(iface)", "Another name for `network.hw_addr`.", hardware_address),
    Function::new(
        "network.in_subnet(cidr)",
        "Whether the host has an address in a network.",
        in_subnet,
    ),
    Function::new(
        "network.interface(iface)",
        "An interface's IPv4 addresses, in detail.",
        |arguments| about_one(arguments, |interface| interface.describe().swap_remove("inet")),
    ),
    Function::new(
        "network.interface_ip(iface)",
        "An interface's first IPv4 address.",
        |arguments| {
            about_one(arguments, |interface| {
                let first = interface.addresses.iter().find(|address| address.ip.is_ipv4());
                first.map(|address| address.ip.to_string().into())
            })
        },
    ),
    Function::new("network.interfaces()", "Every interface, with its addresses.", |_| {
        about_all(|all| Ok(Map::from_iter(all.iter().map(|one| (&one.name, one.describe())))))
    }),
    Function::new(
        "network.ip_addrs(interface, include_loopback, cidr, type)",
        "The host's IPv4 addresses.",
        |a| addresses(a, true),
    ),
    Function::new(
        "network.ip_addrs6(interface, include_loopback, cidr)",
        "The host's IPv6 addresses.",
        |a| addresses(a, false),
    ),
    Function::new(
        "network.ipaddrs(interface, include_loopback, cidr, type)",
        "Another name for `network.ip_addrs`.",
        |a| addresses(a, true),
    ),
    Function::new(
        "network.ping(host, timeout, return_boolean)",
        "Pings a machine from the host, four times.",
        ping,
    ),
    Function::new("network.subnets(interfaces)", "The IPv4 networks that the host is in.", subnets),
];

fn grain(name: &'static str) -> Action {
    Action::new(move |host| async move { host.grains().fetch(name).await })
}

async fn interfaces(host: &Host) -> Result<Vec<Interface>, Error> {
    Ok(Interface::parse_all(&output(&ask(host, Interface::script()).await?)?))
}

fn about_all<T: Into<Returned>>(
    view: impl FnOnce(&[Interface]) -> Result<T, Error> + Send + 'static,
) -> Action {
    Action::new(|host| async move { view(&interfaces(&host).await?) })
}

fn about_one(arguments: &mut Arguments, view: fn(&Interface) -> Option<Value>) -> Action {
    let name = arguments.required("iface", "The interface.");
    about_all(move |all| match all.iter().find(|one| one.name == name) {
        Some(interface) => Ok(view(interface).unwrap_or("".into())),
        None => {
            let names = all.iter().map(|one| &one.name).join(", ");
            Err(Error::Failed(format!("the host has no interface {name}, only {names}")))
        }
    })
}

fn hardware_address(arguments: &mut Arguments) -> Action {
    about_one(arguments, |interface| interface.hardware_address.as_ref().map(Value::from))
}

fn network(arguments: &mut Arguments) -> Option<IpNet> {
    let parse = |value: &Value| value.as_str()?.parse().ok();
    arguments.typed(
        "cidr",
        "A network, such as `10.0.0.0/8`.",
        "a network such as 10.0.0.0/8",
        parse,
    )
}

/// Globs, in a list or parted by commas. None means every interface.
fn chooser(arguments: &mut Arguments, name: &'static str) -> impl Fn(&&Interface) -> bool + use<> {
    let globs = arguments.list(name, "Only these interfaces, as globs.").join(",");
    move |interface| {
        globs.is_empty() || globs.split(',').any(|glob| fnmatch(glob.trim(), &interface.name))
    }
}

fn in_subnet(arguments: &mut Arguments) -> Action {
    let network = network(arguments);
    arguments.required("cidr", "The network.");
    about_all(move |all| {
        let mut own = all.iter().flat_map(|one| &one.addresses).filter(|a| !a.ip.is_loopback());
        Ok(own.any(|address| network.is_some_and(|network| network.contains(&address.ip))))
    })
}

fn subnets(arguments: &mut Arguments) -> Action {
    let is_chosen = chooser(arguments, "interfaces");
    about_all(move |all| {
        let own = all.iter().filter(is_chosen).flat_map(|one| &one.addresses);
        let networks = own.filter(|a| a.ip.is_ipv4() && !a.ip.is_loopback()).map(|a| a.network);
        Ok(Value::from_iter(networks.sorted().dedup().map(|network| network.to_string())))
    })
}

fn addresses(arguments: &mut Arguments, wants_ipv4: bool) -> Action {
    let is_chosen = chooser(arguments, "interface");
    let with_loopback = arguments.is_set("include_loopback", "Count loopback addresses too.");
    let network = network(arguments);
    let privacy = arguments.typed(
        "type",
        "Only the `public` or the `private` ones.",
        "public or private",
        |kind| {
            Some(kind.as_str().filter(|kind| ["public", "private"].contains(kind))? == "private")
        },
    );
    let is_wanted = move |ip: &IpAddr| {
        ip.is_ipv4() == wants_ipv4
            && (with_loopback || !ip.is_loopback())
            && network.is_none_or(|network| network.contains(ip))
    };
    Action::new(move |host| async move {
        let all = interfaces(&host).await?;
        let own = all.iter().filter(is_chosen).flat_map(|one| &one.addresses);
        let mut found = Vec::new();
        for ip in own.map(|address| address.ip).filter(is_wanted).sorted().dedup().collect_vec() {
            if privacy.is_none() || privacy == Some(is_private(&host, ip).await?) {
                found.push(ip.to_string());
            }
        }
        Ok(found)
    })
}

async fn is_private(host: &Host, ip: IpAddr) -> Result<bool, Error> {
    let call = Call { args: vec![ip.to_string().into()], ..Call::default() };
    Ok(host.call("network.is_private", call).await?.is_truthy())
}

/// A name for a program that would take one with a leading `-`, `+` or `@` for an option.
pub(super) fn machine(
    arguments: &mut Arguments,
    name: &'static str,
    about: &'static str,
) -> String {
    let machine = arguments.required(name, about);
    if machine.starts_with(['-', '+', '@']) {
        arguments.reject(name, format!("`{name}` is not a name or an address"));
    }
    machine
}

fn ping(arguments: &mut Arguments) -> Action {
    let target = machine(arguments, "host", "The machine's name or address.");
    let wait = arguments
        .value("timeout", "Seconds to wait for an answer.")
        .filter(|wait| wait.is_truthy());
    let wait = wait.into_iter().flat_map(|wait| ["-W".to_owned(), wait.to_string()]);
    let script = Script::program("ping").args(["-c", "4"]).args(wait).arg(target);
    let wants_verdict = arguments.is_set("return_boolean", "Give only whether it answered.");
    Action::new(move |host| async move {
        let output = host.run(&Command::script(script).merging_output()).await?;
        if output.end == End::Exited(NOT_FOUND) {
            return Err(Error::failed("the host has no ping"));
        }
        let answered = output.end == End::Exited(0);
        let value = if wants_verdict {
            answered.into()
        } else {
            String::from_utf8_lossy(&output.stdout).trim_end().into()
        };
        Ok(Returned { value, retcode: i32::from(!answered) })
    })
}
