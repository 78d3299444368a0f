//! Everything that it takes to log in to one server, gathered from the endpoint and the files.

mod credentials;
mod trust;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use russh::Preferred;

use super::algorithms;
use super::config::{Config, Directive, Lookup, parse_options};
use super::host_key::Trust;
use crate::config::{EnvCredentials, Ssh};
use crate::error::Error;
pub(super) use credentials::Credentials;
use credentials::credentials;
use trust::trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_JUMPS: usize = 10;

pub(crate) struct Server {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) dialer: Dialer,
    pub(super) connect_timeout: Duration,
    pub(super) algorithms: Preferred,
    pub(super) trust: Trust,
    pub(super) credentials: Credentials,
}

pub(super) enum Dialer {
    Direct { only_ipv6: Option<bool>, from: Option<IpAddr> },
    Jump(Arc<Server>),
    Command(String),
}

pub(super) struct Resolver {
    pub(super) config: Config,
    /// The pool's options.
    pub(super) options: Vec<Directive>,
    pub(super) environment: EnvCredentials,
}

impl Resolver {
    pub(super) fn resolve(
        &self,
        ssh: &Ssh,
        connect_timeout: Option<Duration>,
    ) -> Result<Server, Error> {
        let mut options =
            user_and_port(ssh.user.as_deref(), ssh.port.map(|port| port.to_string()).as_deref());
        options.extend(parse_options(&ssh.options)?);
        options.extend_from_slice(&self.options);
        let lookup = self.config.look_up(&ssh.host, ssh.default_user.as_deref(), &options)?;
        let mut server = self.server(&lookup, connect_timeout, 0)?;

        let credentials = &mut server.credentials;
        if let Some(key) = &ssh.key {
            let key = key.to_str().map_or_else(|| key.clone(), |key| lookup.local.expand_home(key));
            credentials.key_to_deploy = ssh.deploys_key.then(|| key.clone());
            credentials.prefer_key(key);
        }
        credentials.passphrase = ssh.passphrase.clone().or(credentials.passphrase.take());
        credentials.password.clone_from(&ssh.password);
        Ok(server)
    }

    fn server(
        &self,
        lookup: &Lookup<'_>,
        timeout: Option<Duration>,
        jumps: usize,
    ) -> Result<Server, Error> {
        let configured =
            lookup.get("connecttimeout").filter(|seconds| !seconds.is("none") && !seconds.is("0"));
        let configured = configured.map(|seconds| {
            seconds
                .value()
                .trim_end_matches('s')
                .parse()
                .map(Duration::from_secs)
                .map_err(|_| seconds.bad_value())
        });
        Ok(Server {
            host: lookup.host()?,
            port: lookup.port()?,
            dialer: self.dialer(lookup, timeout, jumps)?,
            connect_timeout: timeout.or(configured.transpose()?).unwrap_or(CONNECT_TIMEOUT),
            algorithms: algorithms::preferred(lookup)?,
            trust: trust(lookup)?,
            credentials: credentials(lookup, &self.environment)?,
        })
    }

    fn dialer(
        &self,
        lookup: &Lookup<'_>,
        timeout: Option<Duration>,
        jumps: usize,
    ) -> Result<Dialer, Error> {
        if let Some(command) = lookup.get("proxycommand").filter(|command| !command.is("none")) {
            return Ok(Dialer::Command(lookup.command(command, &command.rest)?));
        }
        let Some(chain) = lookup.get("proxyjump").filter(|chain| !chain.is("none")) else {
            let families = [("any", None), ("inet", Some(false)), ("inet6", Some(true))];
            let from = lookup
                .get("bindaddress")
                .map(|from| from.value().parse().map_err(|_| from.bad_value()));
            return Ok(Dialer::Direct {
                only_ipv6: lookup
                    .get("addressfamily")
                    .map_or(Ok(None), |family| family.choose(&families))?,
                from: from.transpose()?,
            });
        };
        if jumps == MAX_JUMPS {
            return Err(chain.error(&format!(
                "takes more than {MAX_JUMPS} jumps: does a bastion jump through itself?"
            )));
        }
        // The last bastion is reached through those before it; only the first has its own way.
        let hops = lookup.expand(chain, chain.value())?;
        let (earlier, last) = hops
            .rsplit_once(',')
            .map_or((None, hops.as_str()), |(earlier, last)| (Some(earlier), last));
        let (user, host, port) = split_hop(last).ok_or_else(|| chain.bad_value())?;
        let mut options = user_and_port(user, port);
        options.extend(earlier.map(|earlier| Directive::new("ProxyJump", earlier)));
        options.extend(self.options.iter().filter(|option| !option.is_about_the_route()).cloned());
        let bastion =
            self.server(&self.config.look_up(host, None, &options)?, timeout, jumps + 1)?;
        Ok(Dialer::Jump(Arc::new(bastion)))
    }
}

impl Server {
    pub(crate) fn needs_child(&self) -> bool {
        matches!(self.dialer, Dialer::Command(_))
    }

    pub(super) fn address(&self) -> String {
        format!("{} port {}", self.host, self.port)
    }

    /// The address and the way there: equal for servers that are the same.
    pub(super) fn route(&self) -> String {
        match &self.dialer {
            Dialer::Direct { .. } => self.address(),
            Dialer::Jump(bastion) => format!(
                "{} through {}@{}",
                self.address(),
                bastion.credentials.user,
                bastion.route()
            ),
            Dialer::Command(command) => format!("{} through `{command}`", self.address()),
        }
    }
}

fn user_and_port(user: Option<&str>, port: Option<&str>) -> Vec<Directive> {
    let user = user.map(|user| Directive::new("User", user));
    user.into_iter().chain(port.map(|port| Directive::new("Port", port))).collect()
}

/// `[ssh://][user@]host[:port]`, with an IPv6 address in brackets.
fn split_hop(hop: &str) -> Option<(Option<&str>, &str, Option<&str>)> {
    let hop = hop.strip_prefix("ssh://").unwrap_or(hop);
    let (user, address) =
        hop.rsplit_once('@').map_or((None, hop), |(user, address)| (Some(user), address));
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => address.split_at(address.find(':').unwrap_or(address.len())),
    };
    let port = if port.is_empty() { None } else { Some(port.strip_prefix(':')?) };
    (!host.is_empty()).then_some((user, host, port))
}
