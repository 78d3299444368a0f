use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// One host, and how to get in. Equal endpoints share a login.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub id: String,
    pub route: Route,
    pub escalation: Option<Escalation>,
    /// Asks the server for a terminal, for sudo's `requiretty`. Commands never get one.
    pub tty: bool,
    /// Where the host keeps records, locks and notes; a relative path starts at the home folder.
    /// By default `/var/lib/push` for root, else `push/host` in the user's state folder.
    pub state_folder: Option<String>,
    /// Takes the place of the pool's.
    pub connect_timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "nearly every route is the large one")]
pub enum Route {
    Local,
    Ssh(Ssh),
}

/// What is left out here comes from the SSH configuration files, as it does for `ssh`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ssh {
    /// An address, a name, or an alias from the configuration.
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    /// Who logs in if the configuration names nobody either; by default the local user.
    pub default_user: Option<String>,
    /// A private key, tried before any other.
    pub key: Option<PathBuf>,
    /// After a login by password, `key` is authorized. If it is missing, it is made.
    pub deploys_key: bool,
    /// For an encrypted key.
    pub passphrase: Option<Secret>,
    pub password: Option<Secret>,
    /// Settings as `ssh -o` takes them, such as `ProxyJump=bastion`.
    pub options: Vec<String>,
}

/// How to become another user after logging in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Escalation {
    pub method: Method,
    /// By default root.
    pub user: Option<String>,
    /// Sent only if asked for. Without one, the operator is asked, once for the whole fleet.
    pub password: Option<Secret>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Method {
    #[default]
    Sudo,
    Doas,
}

/// A password or passphrase, which `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Endpoint {
    pub fn local(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            route: Route::Local,
            escalation: None,
            tty: false,
            state_folder: None,
            connect_timeout: None,
        }
    }

    pub fn ssh(id: impl Into<String>, ssh: Ssh) -> Self {
        Self { route: Route::Ssh(ssh), ..Self::local(id) }
    }
}

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
