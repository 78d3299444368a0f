//! Everything that it takes to log in to one server, gathered from the endpoint and the files.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use russh::{MethodKind, Preferred};

use super::algorithms;
use super::config::{Config, Directive, Lookup, parse_options};
use super::host_key::{Policy, Trust};
use crate::{Error, Secret, Ssh};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_JUMPS: usize = 10;

pub(crate) struct Server {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) way: Way,
    pub(super) connect_timeout: Duration,
    pub(super) algorithms: Preferred,
    pub(super) trust: Trust,
    pub(super) credentials: Credentials,
}

pub(super) enum Way {
    Direct {
        only_ipv6: Option<bool>,
        from: Option<IpAddr>,
    },
    Jump(Arc<Server>),
    Command(String),
}

pub(super) struct Credentials {
    pub(super) user: String,
    /// Whether `keys` were asked for, or are the ones that `ssh` tries by default.
    pub(super) keys_named: bool,
    pub(super) keys: Vec<PathBuf>,
    pub(super) certificates: Vec<PathBuf>,
    pub(super) agent: Option<PathBuf>,
    pub(super) identities_only: bool,
    pub(super) passphrase: Option<Secret>,
    pub(super) password: Option<Secret>,
    pub(super) methods: Vec<MethodKind>,
    pub(super) may_ask: bool,
}

pub(super) struct Resolver {
    pub(super) config: Config,
    /// The pool's options.
    pub(super) options: Vec<Directive>,
}

impl Resolver {
    pub(super) fn resolve(
        &self,
        ssh: &Ssh,
        connect_timeout: Option<Duration>,
    ) -> Result<Server, Error> {
        let mut options = given(
            ssh.user.as_deref(),
            ssh.port.map(|port| port.to_string()).as_deref(),
        );
        options.extend(parse_options(&ssh.options)?);
        options.extend_from_slice(&self.options);
        let lookup = self
            .config
            .look_up(&ssh.host, ssh.default_user.as_deref(), &options)?;
        let mut server = self.server(&lookup, connect_timeout, 0)?;

        let credentials = &mut server.credentials;
        if let Some(key) = &ssh.key {
            if !std::mem::replace(&mut credentials.keys_named, true) {
                credentials.keys.clear();
            }
            credentials.keys.insert(
                0,
                key.to_str()
                    .map_or_else(|| key.clone(), |key| lookup.local.expand_home(key)),
            );
        }
        credentials.passphrase.clone_from(&ssh.passphrase);
        credentials.password.clone_from(&ssh.password);
        Ok(server)
    }

    fn server(
        &self,
        lookup: &Lookup<'_>,
        timeout: Option<Duration>,
        jumps: usize,
    ) -> Result<Server, Error> {
        let configured = lookup
            .get("connecttimeout")
            .filter(|seconds| !seconds.is("none") && !seconds.is("0"));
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
            way: self.way(lookup, timeout, jumps)?,
            connect_timeout: timeout
                .or(configured.transpose()?)
                .unwrap_or(CONNECT_TIMEOUT),
            algorithms: algorithms::preferred(lookup)?,
            trust: trust(lookup)?,
            credentials: credentials(lookup)?,
        })
    }

    fn way(
        &self,
        lookup: &Lookup<'_>,
        timeout: Option<Duration>,
        jumps: usize,
    ) -> Result<Way, Error> {
        if let Some(command) = lookup
            .get("proxycommand")
            .filter(|command| !command.is("none"))
        {
            return Ok(Way::Command(lookup.command(command, &command.rest)?));
        }
        let Some(chain) = lookup.get("proxyjump").filter(|chain| !chain.is("none")) else {
            let families = [("any", None), ("inet", Some(false)), ("inet6", Some(true))];
            let from = lookup
                .get("bindaddress")
                .map(|from| from.value().parse().map_err(|_| from.bad_value()));
            return Ok(Way::Direct {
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
            .map_or((None, hops.as_str()), |(earlier, last)| {
                (Some(earlier), last)
            });
        let (user, host, port) = split_hop(last).ok_or_else(|| chain.bad_value())?;
        let mut options = given(user, port);
        options.extend(earlier.map(|earlier| Directive::new("ProxyJump", earlier)));
        options.extend(
            self.options
                .iter()
                .filter(|option| !option.is_about_the_route())
                .cloned(),
        );
        let bastion = self.server(
            &self.config.look_up(host, None, &options)?,
            timeout,
            jumps + 1,
        )?;
        Ok(Way::Jump(Arc::new(bastion)))
    }
}

impl Server {
    pub(crate) fn needs_child(&self) -> bool {
        matches!(self.way, Way::Command(_))
    }

    pub(super) fn address(&self) -> String {
        format!("{} port {}", self.host, self.port)
    }

    /// The address and the way there: equal for servers that are the same.
    pub(super) fn route(&self) -> String {
        match &self.way {
            Way::Direct { .. } => self.address(),
            Way::Jump(bastion) => format!(
                "{} through {}@{}",
                self.address(),
                bastion.credentials.user,
                bastion.route()
            ),
            Way::Command(command) => format!("{} through `{command}`", self.address()),
        }
    }
}

fn given(user: Option<&str>, port: Option<&str>) -> Vec<Directive> {
    let user = user.map(|user| Directive::new("User", user));
    user.into_iter()
        .chain(port.map(|port| Directive::new("Port", port)))
        .collect()
}

/// `[ssh://][user@]host[:port]`, with an IPv6 address in brackets.
fn split_hop(hop: &str) -> Option<(Option<&str>, &str, Option<&str>)> {
    let hop = hop.strip_prefix("ssh://").unwrap_or(hop);
    let (user, address) = hop
        .rsplit_once('@')
        .map_or((None, hop), |(user, address)| (Some(user), address));
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => address.split_at(address.find(':').unwrap_or(address.len())),
    };
    let port = if port.is_empty() {
        None
    } else {
        Some(port.strip_prefix(':')?)
    };
    (!host.is_empty()).then_some((user, host, port))
}

fn trust(lookup: &Lookup<'_>) -> Result<Trust, Error> {
    let files = |keyword: &str, default: [&str; 2]| match lookup.get(keyword) {
        None => Ok(default.map(|path| lookup.local.expand_home(path)).to_vec()),
        Some(files) if files.is("none") => Ok(Vec::new()),
        Some(files) => files
            .words
            .iter()
            .map(|path| lookup.path(files, path))
            .collect(),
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
    let loopback = host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback());
    let direct = ["proxyjump", "proxycommand"]
        .iter()
        .all(|way| lookup.get(way).is_none_or(|way| way.is("none")));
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
        name: if port == 22 {
            host.clone()
        } else {
            format!("[{host}]:{port}")
        },
        host,
        policy,
        hash: lookup.flag("hashknownhosts", false)?,
        own_files: files(
            "userknownhostsfile",
            ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"],
        )?,
        global_files: files(
            "globalknownhostsfile",
            ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
        )?,
    })
}

fn credentials(lookup: &Lookup<'_>) -> Result<Credentials, Error> {
    let paths = |keyword| -> Result<Vec<_>, Error> {
        let mut paths = Vec::new();
        for file in lookup.all(keyword).iter().filter(|file| !file.is("none")) {
            let path = lookup.path(file, file.value())?;
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        Ok(paths)
    };
    let keys_named = lookup.get("identityfile").is_some();
    let usual = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
    let agent = match lookup
        .get("identityagent")
        .filter(|agent| agent.value() != "SSH_AUTH_SOCK")
    {
        None => std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from),
        Some(agent) if agent.is("none") => None,
        Some(agent) => match agent
            .value()
            .strip_prefix('$')
            .filter(|name| !name.starts_with('{'))
        {
            Some(variable) => std::env::var_os(variable).map(PathBuf::from),
            None => Some(lookup.path(agent, agent.value())?),
        },
    };
    Ok(Credentials {
        user: lookup.user().to_owned(),
        keys_named,
        keys: if keys_named {
            paths("identityfile")?
        } else {
            usual.map(|key| lookup.local.expand_home(key)).to_vec()
        },
        certificates: paths("certificatefile")?,
        agent: agent.filter(|socket| !socket.as_os_str().is_empty()),
        identities_only: lookup.flag("identitiesonly", false)?,
        passphrase: None,
        password: None,
        methods: methods(lookup)?,
        may_ask: !lookup.flag("batchmode", false)?,
    })
}

fn methods(lookup: &Lookup<'_>) -> Result<Vec<MethodKind>, Error> {
    let preferred = lookup
        .get("preferredauthentications")
        .map_or("publickey,password,keyboard-interactive", Directive::value);
    let mut methods = Vec::new();
    for method in preferred.split(',').flat_map(str::parse) {
        let allowed = match method {
            MethodKind::PublicKey => lookup
                .get("pubkeyauthentication")
                .is_none_or(|on| !on.is("no") && !on.is("false")),
            MethodKind::Password => lookup.flag("passwordauthentication", true)?,
            MethodKind::KeyboardInteractive => lookup.flag("kbdinteractiveauthentication", true)?,
            _ => false,
        };
        methods.extend(allowed.then_some(method));
    }
    Ok(methods)
}
