//! `dig.*` and `dnsutil.*`: look-ups made from the host.

use std::net::IpAddr;

use push_transport::{Command, End, Script};
use push_value::Value;

use super::grains::store::store_grain;
use super::network::machine;
use super::shell::output;
use crate::args::{Arguments, Function};
use crate::host::network::Resolution;
use crate::host::tool::{NOT_FOUND, stdout_of};
use crate::host::{Action, Host, ask};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "dig.A(host, nameserver)",
        "A name's IPv4 addresses. Without dig, the host's resolver is asked.",
        |a| addresses(a, "A"),
    ),
    Function::new("dig.AAAA(host, nameserver)", "A name's IPv6 addresses, likewise.", |a| {
        addresses(a, "AAAA")
    }),
    Function::new("dig.CNAME(host, nameserver)", "What a name is an alias of.", |arguments| {
        records(arguments, &["-t", "CNAME", "-q"], |lines| lines.join("\n").into())
    }),
    Function::new(
        "dig.MX(domain, resolve, nameserver)",
        "A domain's mail servers, each after its priority.",
        mail_servers,
    ),
    Function::new("dig.NS(domain, resolve, nameserver)", "A domain's name servers.", name_servers),
    Function::new("dig.PTR(host, nameserver)", "The names of an address.", |a| {
        records(a, &["-x"], Value::from)
    }),
    Function::new("dig.TXT(host, nameserver)", "A name's text records.", |a| {
        records(a, &["-t", "TXT", "-q"], Value::from)
    }),
    Function::new("dnsutil.A(host, nameserver)", "Another name for `dig.A`.", |a| {
        addresses(a, "A")
    }),
    Function::new("dnsutil.AAAA(host, nameserver)", "Another name for `dig.AAAA`.", |a| {
        addresses(a, "AAAA")
    }),
    Function::new(
        "dnsutil.MX(domain, resolve, nameserver)",
        "Another name for `dig.MX`.",
        mail_servers,
    ),
    Function::new(
        "dnsutil.NS(domain, resolve, nameserver)",
        "Another name for `dig.NS`.",
        name_servers,
    ),
    Function::new(
        "dnsutil.serial(zone, update)",
        "A zone's serial number, which is kept in a grain.",
        serial,
    ),
];

struct Dig {
    server: Option<String>,
}

impl Dig {
    fn parse(arguments: &mut Arguments) -> Self {
        Self { server: arguments.text("nameserver", "The server to ask.") }
    }

    /// `None` if the host has no dig. A server that does not answer is an error, not an empty list.
    async fn try_query(
        &self,
        host: &Host,
        question: &[&str],
        name: &str,
    ) -> Result<Option<Vec<String>>, Error> {
        let server = self.server.iter().map(|server| format!("@{server}"));
        let script = Script::program("dig").arg("+short").args(server).args(question).arg(name);
        let output = host.run(&Command::script(script)).await?;
        if output.end == End::Exited(NOT_FOUND) {
            return Ok(None);
        }
        Ok(Some(stdout_of(output)?.lines().map(String::from).collect()))
    }

    async fn query(
        &self,
        host: &Host,
        question: &[&str],
        name: &str,
    ) -> Result<Vec<String>, Error> {
        self.try_query(host, question, name).await?.ok_or_else(no_dig)
    }

    async fn addresses(&self, host: &Host, kind: &str, name: &str) -> Result<Vec<String>, Error> {
        let found: Vec<IpAddr> = match self.try_query(host, &["-t", kind, "-q"], name).await? {
            Some(lines) => lines.iter().filter_map(|line| line.parse().ok()).collect(),
            None if self.server.is_some() => return Err(no_dig()),
            None => {
                Resolution::parse(&output(&ask(host, Resolution::script(Some(name))).await?)?)
                    .addresses
            }
        };
        let of_kind = found.iter().filter(|address| address.is_ipv4() == (kind == "A"));
        Ok(of_kind.map(IpAddr::to_string).collect())
    }
}

fn no_dig() -> Error {
    Error::failed("the host has no dig")
}

fn addresses(arguments: &mut Arguments, kind: &'static str) -> Action {
    let (name, dig) = (machine(arguments, "host", "The name."), Dig::parse(arguments));
    Action::new(move |host| async move { dig.addresses(&host, kind, &name).await })
}

fn records(
    arguments: &mut Arguments,
    question: &'static [&str],
    shape: fn(Vec<String>) -> Value,
) -> Action {
    let (name, dig) = (machine(arguments, "host", "What to look up."), Dig::parse(arguments));
    Action::new(move |host| async move { dig.query(&host, question, &name).await.map(shape) })
}

fn name_servers(arguments: &mut Arguments) -> Action {
    let (domain, dig) = (machine(arguments, "domain", "The domain."), Dig::parse(arguments));
    let resolves =
        arguments.flag("resolve", "Give their addresses, not their names. On by default.");
    Action::new(move |host| async move {
        let names = dig.query(&host, &["-t", "NS", "-q"], &domain).await?;
        if resolves == Some(false) {
            return Ok(names);
        }
        let mut addresses = Vec::new();
        for name in names {
            addresses.extend(dig.addresses(&host, "A", &name).await?);
        }
        Ok(addresses)
    })
}

fn mail_servers(arguments: &mut Arguments) -> Action {
    let (domain, dig) = (machine(arguments, "domain", "The domain."), Dig::parse(arguments));
    let resolves = arguments.is_set("resolve", "Give their addresses, not their names.");
    Action::new(move |host| async move {
        let mut servers = Vec::new();
        for line in dig.query(&host, &["-t", "MX", "-q"], &domain).await? {
            let mut words: Vec<_> = line.split_whitespace().map(String::from).collect();
            if resolves && let Some(name) = words.pop() {
                words.extend(dig.addresses(&host, "A", &name).await?.into_iter().take(1));
            }
            servers.push(words);
        }
        Ok(servers)
    })
}

fn serial(arguments: &mut Arguments) -> Action {
    let zone = arguments.text("zone", "The zone.").filter(|zone| !zone.is_empty());
    let grain = zone.map_or("dnsserial".to_owned(), |zone| format!("dnsserial_{zone}"));
    let advances = arguments.is_set("update", "Advance the number, and store it.");
    Action::new(move |host| async move {
        let first_of_today = output(&ask(&host, Script::program("date").arg("+%Y%m%d01")).await?)?;
        let stored = host.grains().get(&grain).filter(Value::is_truthy);
        if !advances {
            return Ok(stored.unwrap_or(first_of_today.into()));
        }
        let next = stored.and_then(|stored| stored.to_string().parse::<u64>().ok()?.checked_add(1));
        let serial = Value::from(next.max(first_of_today.parse().ok()).unwrap_or(1).to_string());
        store_grain(&host, &grain, Some(serial.clone())).await?;
        Ok(serial)
    })
}
