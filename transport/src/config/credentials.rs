//! Keys, passwords and known hosts from the environment, where a CI service keeps them.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::endpoint::Secret;
use crate::error::Error;

pub(crate) const KEY: &str = "PUSH_SSH_KEY";
pub(crate) const KNOWN_HOSTS: &str = "PUSH_SSH_KNOWN_HOSTS";
const PASSPHRASE: &str = "PUSH_SSH_PASSPHRASE";
const PASSWORD: &str = "PUSH_SSH_PASSWORD";
const SUDO_PASSWORD: &str = "PUSH_SUDO_PASSWORD";

/// No process that push starts may inherit these.
pub(crate) const VARIABLES: [&str; 5] = [KEY, KNOWN_HOSTS, PASSPHRASE, PASSWORD, SUDO_PASSWORD];

/// What holds for a whole fleet, where an endpoint has nothing of its own.
#[derive(Clone, Debug, Default)]
pub struct EnvCredentials {
    /// The text of a private key.
    pub key: Option<Secret>,
    pub passphrase: Option<Secret>,
    /// Lines as in `known_hosts`.
    pub known_hosts: Option<String>,
    pub password: Option<Secret>,
    pub sudo_password: Option<Secret>,
}

impl EnvCredentials {
    pub fn from_environment() -> Result<Self, Error> {
        Ok(Self {
            key: text_or_file(KEY)?.map(Secret::from),
            passphrase: line(PASSPHRASE)?,
            known_hosts: text_or_file(KNOWN_HOSTS)?,
            password: line(PASSWORD)?,
            sudo_password: line(SUDO_PASSWORD)?,
        })
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        [&self.key, &self.passphrase, &self.password, &self.sudo_password].into_iter().flatten()
    }
}

/// A CI service sets a secret that nobody has defined to empty text.
fn text(name: &str) -> Result<Option<String>, Error> {
    let value = env::var_os(name).filter(|value| !value.is_empty()).map(OsString::into_string);
    value.transpose().map_err(|_| Error::Config(format!("{name} is not UTF-8")))
}

/// Pasting often adds a line break.
fn line(name: &str) -> Result<Option<Secret>, Error> {
    Ok(text(name)?.map(|text| text.trim_end_matches(['\r', '\n']).into()))
}

fn text_or_file(name: &str) -> Result<Option<String>, Error> {
    match text(name)? {
        Some(path) if Path::new(&path).exists() => std::fs::read_to_string(&path)
            .map(Some)
            .map_err(|error| Error::Config(format!("cannot read {path} ({name}): {error}"))),
        // Not quoted, since it may be a key that was damaged on its way.
        Some(word) if !word.contains(' ') => Err(Error::Config(format!(
            "{name} is neither the text of a file nor the path of one that exists"
        ))),
        text => Ok(text),
    }
}
