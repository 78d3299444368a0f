//! From roster entries and settings to the transport's endpoints and pool.

use std::sync::Arc;

use push_inventory::{RosterEntry, Transport};
use push_transport::{Endpoint, EnvCredentials, Escalation, Method, Pool, Route, Secret, Ssh};

use crate::model::{Error, Settings};
use crate::secrets::{Known, RecordingOperator};

pub(crate) struct Connections {
    pub(crate) pool: Pool,
    pub(crate) max_hosts: usize,
    pub(crate) per_host: usize,
    /// The passwords that do not come from the roster.
    pub(crate) logins: Arc<Known>,
    credentials: EnvCredentials,
    deploys_keys: bool,
}

impl Connections {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        let credentials = EnvCredentials::from_environment()
            .map_err(|error| Error::Argument(error.to_string()))?;
        let logins = Arc::<Known>::default();
        logins.learn(credentials.secrets().map(Secret::reveal));
        let recording =
            |operator| Arc::new(RecordingOperator { operator, answers: logins.clone() }) as _;
        let usual = push_transport::Settings::default();
        let max_hosts = settings.max_hosts.map(usize::from);
        let per_host = settings.per_host.map_or(usual.per_host, usize::from);
        let pool = Pool::new(push_transport::Settings {
            max_hosts,
            per_host,
            max_logins: settings.max_logins.map_or(usual.max_logins, usize::from),
            connect_timeout: settings.connect_timeout,
            idle_timeout: settings.idle_timeout.unwrap_or(usual.idle_timeout),
            max_output: settings.max_output.unwrap_or(usual.max_output),
            keep_logins: !settings.release_logins,
            ssh_config: settings.ssh_config.clone(),
            ssh_options: settings.ssh_options.clone(),
            env_credentials: credentials.clone(),
            operator: settings.operator.clone().map(recording),
        });
        let max_hosts = max_hosts.unwrap_or(usize::MAX);
        let deploy = settings.salt_ssh.as_ref().and_then(|master| master.get("ssh_key_deploy"));
        let deploys_keys = deploy.is_some_and(push_value::Value::is_truthy);
        Ok(Self { pool, max_hosts, per_host, logins, credentials, deploys_keys })
    }

    /// `default_user` logs in where neither the entry nor the SSH configuration names anybody.
    pub(crate) fn endpoint(&self, entry: &RosterEntry, default_user: Option<&str>) -> Endpoint {
        let secret = |secret: Option<&push_inventory::Secret>| {
            secret.map(|secret| Secret::from(secret.expose()))
        };
        let password = secret(entry.password.as_ref()).or(self.credentials.password.clone());
        let sudo_password =
            secret(entry.sudo_password.as_ref()).or(self.credentials.sudo_password.clone());
        let identities_only = entry.identities_only.then(|| "IdentitiesOnly=yes".to_owned());
        let route = match entry.transport {
            Transport::Local => Route::Local,
            Transport::Ssh => Route::Ssh(Ssh {
                host: entry.host.clone(),
                port: entry.port,
                user: entry.user.clone(),
                default_user: default_user.map(String::from),
                key: entry.key.clone(),
                deploys_key: self.deploys_keys,
                passphrase: secret(entry.key_passphrase.as_ref()),
                password: password.clone(),
                options: entry.ssh_options.iter().cloned().chain(identities_only).collect(),
            }),
        };
        let escalation = (entry.sudo || entry.doas).then(|| Escalation {
            method: if entry.doas { Method::Doas } else { Method::Sudo },
            user: entry.sudo_user.clone(),
            password: sudo_password.or(password),
        });
        Endpoint {
            id: entry.id.clone(),
            route,
            escalation,
            tty: entry.tty,
            state_folder: entry.state_dir.clone().or_else(|| named_state_folder(entry)),
            connect_timeout: entry.timeout,
        }
    }
}

/// On this machine even root follows `XDG_STATE_HOME`, so that a sandboxed run stays in its sandbox.
fn named_state_folder(entry: &RosterEntry) -> Option<String> {
    let is_own = matches!(entry.transport, Transport::Local) && !entry.sudo && !entry.doas;
    let home = std::env::var("XDG_STATE_HOME").ok().filter(|home| is_own && !home.is_empty())?;
    Some(format!("{home}/push/host"))
}
