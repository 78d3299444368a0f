//! A server's entries in a `known_hosts` file.

use itertools::Itertools;
use push_value::{Map, Value, map};

use super::authorized_key::key_type;
use super::host_key::HostKey;
use super::key_file::KeyFile;
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Facts, PlanError};
use crate::result::StateReturn;

const SSH_PORT: u16 = 22;

/// A server, and the file that knows it.
pub(super) struct Server {
    pub(super) name: String,
    pub(super) port: Option<u16>,
    pub(super) file: KeyFile,
}

impl Server {
    pub(super) fn parse(arguments: &mut Arguments, port: Option<u16>) -> Self {
        let name = arguments.name();
        if name.is_empty()
            || name.contains(char::is_whitespace)
            || name.starts_with(['#', '@', '-'])
        {
            arguments.reject("name", format!("{name:?} is not the name of a server"));
        }
        let user = arguments
            .text("user", "Whose file it is. By default the whole host's.")
            .filter(|user| !user.is_empty());
        let usual = if user.is_some() { ".ssh/known_hosts" } else { "/etc/ssh/ssh_known_hosts" };
        let config =
            arguments.text("config", "The file, which with a `user` may be relative to the home.");
        let config = config.unwrap_or_else(|| usual.to_owned());
        Self { name, port: port.filter(|port| *port != SSH_PORT), file: KeyFile { user, config } }
    }

    /// Its names as the file spells them.
    pub(super) fn hosts(&self) -> impl Iterator<Item = String> {
        self.name.split(',').map(|name| match self.port {
            Some(port) => format!("[{name}]:{port}"),
            None => name.to_owned(),
        })
    }

    fn entry(&self, line: &str) -> Option<HostKey> {
        HostKey::parse(line).filter(|entry| self.hosts().any(|host| entry.is_of(&host)))
    }

    pub(super) fn entries(&self, facts: &Facts) -> Result<Vec<HostKey>, PlanError> {
        let text = self.file.read(facts)?;
        Ok(text.as_str().lines().filter_map(|line| self.entry(line)).collect())
    }

    /// Puts `new` in place of its entries, or of those of one `kind`.
    pub(super) fn replace<'f>(
        &self,
        facts: &'f Facts,
        kind: Option<&str>,
        new: &[HostKey],
    ) -> Result<(Draft<'f>, StateReturn), PlanError> {
        let old = self.file.read(facts)?;
        let remainder = |line: &str| match self.entry(line) {
            Some(entry) if is_kind(&entry, kind) => {
                // Other servers that share the line keep their key.
                let is_other =
                    |name: &&str| !self.hosts().any(|host| host.eq_ignore_ascii_case(name));
                let others = entry.hosts.split(',').filter(is_other).join(",");
                let is_shared = !others.is_empty() && others != entry.hosts;
                is_shared.then(|| line.replacen(&entry.hosts, &others, 1))
            }
            _ => Some(line.to_owned()),
        };
        let kept = old.as_str().lines().filter_map(remainder);
        let lines = kept.chain(new.iter().map(HostKey::to_string)).collect_vec();
        let listed = |keys: &[HostKey]| {
            (!keys.is_empty()).then(|| Value::from_iter(keys.iter().map(HostKey::to_value)))
        };
        let changes = map! { "old" => listed(&self.entries(facts)?), "new" => listed(new) };
        let verb = if new.is_empty() { "removed from" } else { "saved in" };
        let done = StateReturn::changed(
            format!("The keys of {} were {verb} {}", self.name, self.file.config),
            changes,
        );
        Ok((self.file.draft(facts, &old, &lines)?, done))
    }

    pub(super) fn predicted(&self, verb: &str) -> StateReturn {
        StateReturn::pending(
            format!("The keys of {} would be {verb} {}", self.name, self.file.config),
            Map::new(),
        )
    }
}

/// `ecdsa` stands for every curve.
pub(super) fn is_kind(entry: &HostKey, kind: Option<&str>) -> bool {
    kind.is_none_or(|kind| {
        key_type(kind) == Some(&entry.kind) || kind == "ecdsa" && entry.kind.starts_with(kind)
    })
}
