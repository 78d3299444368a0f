use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::credentials::EnvCredentials;
use super::operator::Operator;

/// The limits and options of a [`Pool`](crate::Pool). A count of 0 is taken as 1.
#[derive(Clone)]
pub struct Settings {
    /// Hosts logged in at once. There are never more than file descriptors allow.
    pub max_hosts: Option<usize>,
    /// Handshakes in progress. A host that is slow to answer its dial holds no place.
    pub max_logins: usize,
    /// Commands at once on one host.
    pub per_host: usize,
    /// From dial to login, less time queued. If unset: `ConnectTimeout`, else 10 seconds.
    pub connect_timeout: Option<Duration>,
    /// How long a host may give no sign of life, or stay away after its link dropped.
    pub idle_timeout: Duration,
    /// Bytes kept of a command's stdout, and as many of its stderr.
    pub max_output: usize,
    /// Whether a login outlives its last session, for the next one to use.
    pub keep_logins: bool,
    /// Read in place of `~/.ssh/config` and `/etc/ssh/ssh_config`, as with `ssh -F`.
    pub ssh_config: Option<PathBuf>,
    /// As `ssh -o` takes them, for every host and bastion. An endpoint's own come first.
    pub ssh_options: Vec<String>,
    /// Its key, passphrase and known hosts serve every host and bastion.
    pub env_credentials: EnvCredentials,
    /// Who receives notices and answers questions.
    pub operator: Option<Arc<dyn Operator>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_hosts: None,
            max_logins: 64,
            per_host: 16,
            connect_timeout: None,
            idle_timeout: Duration::from_secs(60),
            max_output: 16 << 20,
            keep_logins: true,
            ssh_config: None,
            ssh_options: Vec::new(),
            env_credentials: EnvCredentials::default(),
            operator: None,
        }
    }
}
