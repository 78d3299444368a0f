//! What the configuration says about proving who we are.

use std::path::PathBuf;

use russh::MethodKind;

use crate::config::{EnvCredentials, Secret};
use crate::error::Error;
use crate::ssh::config::{Directive, Lookup};
use crate::ssh::keys::env_key_path;

pub(crate) struct Credentials {
    pub(crate) user: String,
    /// Whether `keys` were asked for, or are the ones that `ssh` tries by default.
    pub(crate) keys_named: bool,
    pub(crate) keys: Vec<PathBuf>,
    pub(crate) key_to_deploy: Option<PathBuf>,
    pub(crate) certificates: Vec<PathBuf>,
    pub(crate) agent: Option<PathBuf>,
    pub(crate) identities_only: bool,
    pub(crate) passphrase: Option<Secret>,
    pub(crate) password: Option<Secret>,
    pub(crate) methods: Vec<MethodKind>,
    pub(crate) may_ask: bool,
}

impl Credentials {
    /// Puts a key first. With one named, the usual ones are not tried.
    pub(super) fn prefer_key(&mut self, key: PathBuf) {
        if !std::mem::replace(&mut self.keys_named, true) {
            self.keys.clear();
        }
        self.keys.insert(0, key);
    }
}

pub(super) fn credentials(
    lookup: &Lookup<'_>,
    environment: &EnvCredentials,
) -> Result<Credentials, Error> {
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
    let agent = match lookup.get("identityagent").filter(|agent| agent.value() != "SSH_AUTH_SOCK") {
        None => std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from),
        Some(agent) if agent.is("none") => None,
        Some(agent) => {
            match agent.value().strip_prefix('$').filter(|name| !name.starts_with('{')) {
                Some(variable) => std::env::var_os(variable).map(PathBuf::from),
                None => Some(lookup.path(agent, agent.value())?),
            }
        }
    };
    let mut credentials = Credentials {
        user: lookup.user().to_owned(),
        keys_named,
        keys: if keys_named {
            paths("identityfile")?
        } else {
            usual.map(|key| lookup.local.expand_home(key)).to_vec()
        },
        key_to_deploy: None,
        certificates: paths("certificatefile")?,
        agent: agent.filter(|socket| !socket.as_os_str().is_empty()),
        identities_only: lookup.flag("identitiesonly", false)?,
        passphrase: environment.passphrase.clone(),
        password: None,
        methods: methods(lookup)?,
        may_ask: !lookup.flag("batchmode", false)?,
    };
    if environment.key.is_some() {
        credentials.prefer_key(env_key_path());
    }
    Ok(credentials)
}

fn methods(lookup: &Lookup<'_>) -> Result<Vec<MethodKind>, Error> {
    let preferred = lookup
        .get("preferredauthentications")
        .map_or("publickey,password,keyboard-interactive", Directive::value);
    let mut methods = Vec::new();
    for method in preferred.split(',').flat_map(str::parse) {
        let allowed = match method {
            MethodKind::PublicKey => {
                lookup.get("pubkeyauthentication").is_none_or(|on| !on.is("no") && !on.is("false"))
            }
            MethodKind::Password => lookup.flag("passwordauthentication", true)?,
            MethodKind::KeyboardInteractive => lookup.flag("kbdinteractiveauthentication", true)?,
            _ => false,
        };
        methods.extend(allowed.then_some(method));
    }
    Ok(methods)
}
