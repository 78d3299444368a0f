//! OpenSSH's client configuration, read the way `ssh` reads it: the first value found wins.

mod directive;
mod file;
mod keywords;
mod tokens;

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use ipnet::IpNet;
use nix::ifaddrs::getifaddrs;
use nix::net::if_::InterfaceFlags;
use nix::unistd::{User, getuid};

use super::pattern;
use crate::error::Error;
use crate::link::local_shell;
pub(super) use directive::Directive;
use file::{File, Item};

/// The user who runs push.
pub(super) struct Local {
    home: PathBuf,
    user: String,
}

pub(super) struct Config {
    files: Vec<File>,
    local: Local,
    /// Whether looking a host up can start a process, through `Match exec`.
    pub(super) runs_commands: bool,
    has_final_pass: bool,
}

/// What is known of one host.
pub(super) struct Lookup<'a> {
    pub(super) local: &'a Local,
    /// The name that was asked for.
    alias: &'a str,
    default_user: &'a str,
    found: HashMap<String, Vec<Directive>>,
    /// Set for the final pass.
    final_host: Option<String>,
    has_final_pass: bool,
}

impl Local {
    fn find() -> Self {
        let account = User::from_uid(getuid()).ok().flatten();
        Self {
            home: std::env::home_dir().unwrap_or_else(|| "/".into()),
            user: account.map_or_else(|| getuid().to_string(), |account| account.name),
        }
    }

    pub(super) fn expand_home(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| path.into(), |rest| self.home.join(rest))
    }
}

impl Config {
    pub(super) fn read(only: Option<&Path>) -> Result<Self, Error> {
        let local = Local::find();
        let own = local.home.join(".ssh");
        let files = match only {
            Some(path) if !path.exists() => {
                return Err(Error::Config(format!("{} does not exist", path.display())));
            }
            Some(path) => vec![File::read(path, &own, &local, 0)?],
            None => vec![
                File::read(&own.join("config"), &own, &local, 0)?,
                File::read(Path::new("/etc/ssh/ssh_config"), Path::new("/etc/ssh"), &local, 0)?,
            ],
        };
        let matches_on = |criterion| files.iter().any(|file| file.matches_on(criterion));
        Ok(Self {
            runs_commands: matches_on("exec") || matches_on("!exec"),
            has_final_pass: matches_on("final"),
            files,
            local,
        })
    }

    /// `options` come before the files, as on the command line of `ssh`.
    pub(super) fn look_up<'a>(
        &'a self,
        alias: &'a str,
        default_user: Option<&'a str>,
        options: &[Directive],
    ) -> Result<Lookup<'a>, Error> {
        let default_user = default_user.unwrap_or(&self.local.user);
        let mut lookup = Lookup {
            local: &self.local,
            alias,
            default_user,
            found: HashMap::new(),
            final_host: None,
            has_final_pass: self.has_final_pass,
        };
        options.iter().for_each(|option| lookup.note(option));
        self.files.iter().try_for_each(|file| lookup.read(file))?;
        if lookup.has_final_pass {
            lookup.final_host = Some(lookup.host()?);
            self.files.iter().try_for_each(|file| lookup.read(file))?;
        }
        keywords::refuse_unsupported(&lookup)?;
        Ok(lookup)
    }
}

/// Parses options as `ssh -o` takes them. One that push would not act on is refused.
pub(super) fn parse_options(options: &[String]) -> Result<Vec<Directive>, Error> {
    let directives =
        options.iter().filter_map(|option| Directive::parse(option, "SSH option").transpose());
    directives.map(|directive| keywords::check_option(directive?)).collect()
}

impl Lookup<'_> {
    pub(super) fn get(&self, keyword: &str) -> Option<&Directive> {
        self.all(keyword).first()
    }

    pub(super) fn all(&self, keyword: &str) -> &[Directive] {
        self.found.get(keyword).map_or(&[], Vec::as_slice)
    }

    pub(super) fn flag(&self, keyword: &str, default: bool) -> Result<bool, Error> {
        let choices = [("yes", true), ("true", true), ("no", false), ("false", false)];
        self.get(keyword).map_or(Ok(default), |directive| directive.choose(&choices))
    }

    pub(super) fn host(&self) -> Result<String, Error> {
        let host = match (&self.final_host, self.get("hostname")) {
            (Some(host), _) => host.clone(),
            (None, Some(name)) => tokens::expand(name, name.value(), |token| {
                (token == 'h').then(|| self.alias.to_owned())
            })?,
            (None, None) => self.alias.to_owned(),
        };
        // The zone of an IPv6 address names an interface, whose case matters.
        Ok(if host.contains('%') { host } else { host.to_lowercase() })
    }

    pub(super) fn port(&self) -> Result<u16, Error> {
        let parse = |port: &Directive| {
            port.value().parse().ok().filter(|&port| port > 0).ok_or_else(|| port.bad_value())
        };
        self.get("port").map_or(Ok(22), parse)
    }

    pub(super) fn user(&self) -> &str {
        self.get("user").map_or(self.default_user, Directive::value)
    }

    fn note(&mut self, directive: &Directive) {
        let rival = match directive.keyword.as_str() {
            "proxyjump" => "proxycommand",
            "proxycommand" => "proxyjump",
            _ => "",
        };
        if !self.found.contains_key(rival) {
            let keyword = keywords::current_name(&directive.keyword);
            self.found.entry(keyword.to_owned()).or_default().push(directive.clone());
        }
    }

    fn read(&mut self, file: &File) -> Result<(), Error> {
        let name = self.final_host.clone().unwrap_or_else(|| self.alias.to_owned());
        for section in file.sections_for(&name) {
            let applies = match &section.header {
                None => true,
                Some(header) if header.keyword == "host" => {
                    pattern::matches(header.words.iter().map(String::as_str), &name)
                }
                Some(header) => self.matches(header)?,
            };
            for item in section.items.iter().filter(|_| applies) {
                match item {
                    Item::Directive(directive) => self.note(directive),
                    Item::Included(file) => self.read(file)?,
                    Item::WithTokens(include) => {
                        let files = include
                            .files(&self.path(&include.directive, &include.pattern)?, self.local)?;
                        self.has_final_pass |= files.iter().any(|file| file.matches_on("final"));
                        files.iter().try_for_each(|file| self.read(file))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn matches(&self, header: &Directive) -> Result<bool, Error> {
        let (mut words, mut unknown) = (header.words.iter(), None);
        while let Some(word) = words.next() {
            let (criterion, attached) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let mut argument = || {
                let argument = attached.or_else(|| words.next().map(String::as_str));
                argument.ok_or_else(|| header.error(&format!("{criterion} needs a value")))
            };
            let holds = match criterion.trim_start_matches('!').to_ascii_lowercase().as_str() {
                "all" => true,
                "canonical" | "final" => self.final_host.is_some(),
                "host" => pattern::matches(argument()?.to_lowercase().split(','), &self.host()?),
                "originalhost" => pattern::matches(
                    argument()?.to_lowercase().split(','),
                    &self.alias.to_lowercase(),
                ),
                "user" => pattern::matches(argument()?.split(','), self.user()),
                "localuser" => pattern::matches(argument()?.split(','), &self.local.user),
                "tagged" => pattern::matches(
                    argument()?.split(','),
                    self.get("tag").map_or("", Directive::value),
                ),
                "exec" => succeeds(header, &self.command(header, argument()?)?)?,
                "localnetwork" => is_on_network(header, argument()?)?,
                // push has no version of OpenSSH's, and every session of it runs a command.
                "version" => pattern::matches(argument()?.split(','), "push"),
                "sessiontype" => pattern::matches(argument()?.split(','), "exec"),
                // It matters only if the other criteria hold.
                _ => {
                    argument()?;
                    unknown = Some(header.error(&format!("{criterion} is not supported")));
                    continue;
                }
            };
            if holds == criterion.starts_with('!') {
                return Ok(false);
            }
        }
        unknown.map_or(Ok(true), Err)
    }
}

/// Whether this machine has an address in one of the `networks`.
fn is_on_network(header: &Directive, networks: &str) -> Result<bool, Error> {
    let read =
        |text: &str| text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let networks: Vec<_> =
        networks.split(',').map(read).collect::<Result<_, _>>().map_err(|_| header.bad_value())?;
    let interfaces =
        getifaddrs().map_err(|error| header.error(&format!("localnetwork: {error}")))?;
    let mut addresses =
        interfaces.filter(|it| it.flags.contains(InterfaceFlags::IFF_UP)).filter_map(|it| {
            let address = it.address?;
            address
                .as_sockaddr_in()
                .map(|it| IpAddr::from(it.ip()))
                .or(address.as_sockaddr_in6().map(|it| it.ip().into()))
        });
    Ok(addresses.any(|address| networks.iter().any(|network| network.contains(&address))))
}

fn succeeds(header: &Directive, command: &str) -> Result<bool, Error> {
    let mut shell = local_shell();
    let status = shell.args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::null()).status();
    Ok(status.map_err(|error| header.error(&format!("exec: {error}")))?.success())
}
