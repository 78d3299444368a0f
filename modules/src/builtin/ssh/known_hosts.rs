//! `ssh_known_hosts.*`

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use super::authorized_key::{is_base64, key_type};
use super::host_key::{HostKey, hide};
use super::keyscan::Keyscan;
use super::server::{Server, is_kind};
use crate::args::Arguments;
use crate::edit::{Draft, edit_with};
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Claim, OutputPath, Plan, State};
use crate::result::{Error, StateReturn};

pub(super) struct Present {
    server: Server,
    key: Option<String>,
    kind: Option<String>,
    fingerprint: Option<String>,
    hides_name: bool,
    timeout: u32,
}

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["fingerprint_hash_type"]);
        let port = arguments.number("port", "The server's port.");
        let about = "The type of key, such as `ssh-ed25519`.";
        let state = Self {
            server: Server::parse(arguments, port),
            key: arguments
                .text("key", "The public key. Without it the host asks the server.")
                .map(|key| key.trim().to_owned()),
            kind: arguments.typed("enc", about, "a type of SSH key", |name| {
                name.as_str().filter(|name| key_type(name).is_some()).map(str::to_owned)
            }),
            fingerprint: arguments.text(
                "fingerprint",
                "Trust only the key with this fingerprint: hex with colons, or `SHA256:...`.",
            ),
            hides_name: arguments.flag("hash_known_hosts", "Write the name hashed. On by default.")
                != Some(false),
            timeout: arguments
                .number("timeout", "Seconds to wait for the server. By default 5.")
                .unwrap_or(5),
        };
        match &state.key {
            Some(_) if state.fingerprint.is_some() => {
                arguments.reject("key", "`key` cannot go with `fingerprint`")
            }
            Some(_) if state.kind.is_none() => arguments.reject("key", "`key` needs `enc`"),
            Some(key) if !is_base64(key) => {
                arguments.reject("key", "`key` must be in Base64, without its type")
            }
            _ => {}
        }
        state
    }

    fn is_trusted(&self, entry: &HostKey) -> bool {
        self.key.as_ref().is_none_or(|key| *key == entry.key)
            && self
                .fingerprint
                .as_ref()
                .is_none_or(|fingerprint| entry.has_fingerprint(fingerprint))
    }

    fn saving<'f>(
        &self,
        facts: &'f Facts,
        keys: &[(&str, &str)],
    ) -> Result<(Draft<'f>, StateReturn), PlanError> {
        let names = match self.hides_name {
            true => self.server.hosts().collect(),
            false => vec![self.server.hosts().join(",")],
        };
        let entry = |(name, &(kind, key)): (&String, &(&str, &str))| HostKey {
            hosts: if self.hides_name { hide(name) } else { name.clone() },
            kind: kind.to_owned(),
            key: key.to_owned(),
        };
        self.server.replace(
            facts,
            self.kind.as_deref(),
            &names.iter().cartesian_product(keys).map(entry).collect_vec(),
        )
    }

    async fn scan(&self, host: &Host) -> Result<Vec<HostKey>, Error> {
        let Server { name, port, .. } = &self.server;
        let scan = Keyscan {
            server: name,
            port: port.map(|port| port.to_string()),
            kind: self.kind.as_deref(),
            seconds: Some(self.timeout.to_string()),
            hashes_name: false,
        };
        let silent = |reason: String| Error::Failed(format!("{name} showed no key: {reason}"));
        let listing = host.run_tool(scan.script()).await.map_err(|error| match error {
            Error::Failed(reason) => silent(reason),
            error => error,
        })?;
        let mut keys = listing.lines().filter_map(HostKey::parse).collect_vec();
        if keys.is_empty() {
            return Err(silent("it did not answer".to_owned()));
        }
        keys.retain(|key| self.is_trusted(key));
        if keys.is_empty() {
            return Err(Error::Failed(format!("no key of {name} has the given fingerprint")));
        }
        Ok(keys)
    }

    async fn learn(&self, host: Host, known: StateReturn) -> Result<StateReturn, Error> {
        let scanned = self.scan(&host).await?;
        let keys =
            scanned.iter().map(|entry| (entry.kind.as_str(), entry.key.as_str())).collect_vec();
        let view = |facts: &Facts| {
            let entries = self.server.entries(facts)?;
            let stored = entries.iter().filter(|entry| is_kind(entry, self.kind.as_deref()));
            if stored.map(|entry| entry.key.as_str()).collect::<HashSet<_>>()
                == keys.iter().map(|(_, key)| *key).collect()
                && self.is_known(&entries)
            {
                return Ok((Vec::new(), known.clone()));
            }
            let (draft, done) = self.saving(facts, &keys)?;
            Ok((draft.into_edits().map_err(PlanError::Failed)?, done))
        };
        edit_with(&host, view).await
    }

    fn is_known(&self, entries: &[HostKey]) -> bool {
        self.server
            .hosts()
            .all(|host| entries.iter().any(|entry| entry.is_of(&host) && self.is_trusted(entry)))
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.server.file.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Server { name, file, .. } = &self.server;
        if let (Some(user), true) = (&file.user, file.lacks_user(facts)?)
            && !facts.is_expected(&Expected::User(user.clone()))
        {
            return Err(PlanError::failed(format!("there is no user `{user}`")));
        }
        let known = StateReturn::unchanged(format!("{name} is known in {}", file.config));
        let predicted = match self.is_known(&self.server.entries(facts)?) {
            true if self.key.is_some() || self.fingerprint.is_some() => {
                return Ok(Plan::Settled(known));
            }
            // Only the server can say whether its keys have changed, and a dry run does not ask it.
            true => known.clone(),
            false => self.server.predicted("saved in"),
        };
        let (Some(kind), Some(key)) = (self.kind.as_deref().and_then(key_type), &self.key) else {
            return Ok(Plan::opaque(predicted, |host| self.learn(host, known)));
        };
        let (draft, done) = self.saving(facts, &[(kind, key)])?;
        Ok(Plan::edit(draft, predicted, done))
    }

    fn claims(&self) -> Vec<Claim> {
        self.server.file.claims()
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        self.server.file.outputs(facts)
    }
}

pub(super) struct Absent(Server);

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self(Server::parse(arguments, None))
    }
}

impl State for Absent {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.0.file.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self(server) = self;
        if server.entries(facts)?.is_empty() {
            return Ok(Plan::unchanged(format!(
                "{} is not in {}",
                server.name, server.file.config
            )));
        }
        let (draft, done) = server.replace(facts, None, &[])?;
        Ok(Plan::edit(draft, server.predicted("removed from"), done))
    }

    fn claims(&self) -> Vec<Claim> {
        self.0.file.claims()
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        self.0.file.outputs(facts)
    }
}
