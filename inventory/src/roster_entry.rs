use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use push_value::Map;

/// One host. What is `None` is left to the command line, the SSH configuration or the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RosterEntry {
    pub id: String,
    pub transport: Transport,
    /// A name or an address.
    pub host: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// The private key's file.
    pub key: Option<PathBuf>,
    pub key_passphrase: Option<Secret>,
    pub password: Option<Secret>,
    pub identities_only: bool,
    /// As given to `ssh -o`.
    pub ssh_options: Vec<String>,
    /// From dialling to being logged in.
    pub timeout: Option<Duration>,
    pub sudo: bool,
    /// Whether doas takes the place of sudo.
    pub doas: bool,
    pub sudo_user: Option<String>,
    /// For where sudo's password is not the login's.
    pub sudo_password: Option<Secret>,
    /// Whether sudo needs a terminal.
    pub tty: bool,
    /// The folder on the host for push's own records.
    pub state_dir: Option<String>,
    /// Grains that hide the host's own.
    pub grains: Map,
    /// What templates see in `opts` besides the usual.
    pub options: Map,
    pub mine_functions: Map,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Ssh,
    /// This machine, without SSH.
    Local,
}

impl RosterEntry {
    /// A host that is reached by SSH under its id.
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), host: id.to_owned(), ..Self::default() }
    }

    /// This machine.
    pub fn local(id: &str) -> Self {
        Self { transport: Transport::Local, ..Self::new(id) }
    }
}

/// A password, which `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
