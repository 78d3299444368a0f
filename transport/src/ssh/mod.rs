//! The SSH client: what `ssh` would do to get in, with everything read once for the fleet.

mod agent;
mod algorithms;
mod auth;
mod channel;
mod config;
mod connect;
mod host_key;
mod key_deploy;
mod keys;
mod known_hosts;
mod pattern;
mod server;
mod stream;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::config::{Prompter, Settings, Ssh};
use crate::error::Error;
use crate::link::{HandshakePermit, Pipes};
use config::Config;
use connect::Connection;
pub use known_hosts::hashed_host_name;
use server::Resolver;
pub(crate) use server::Server;

/// How many `Match exec` commands run at once.
const MATCHING: usize = 8;

type Bastion = Shared<BoxFuture<'static, Result<Arc<Connection>, Error>>>;

pub(crate) struct Client {
    prompter: Arc<Prompter>,
    settings: Settings,
    resolver: Mutex<Option<Result<Arc<Resolver>, Error>>>,
    matching: Semaphore,
    known_hosts: Mutex<known_hosts::KnownHosts>,
    keys: keys::Keys,
    bastions: Mutex<HashMap<String, Bastion>>,
    /// By route.
    loads: Mutex<HashMap<String, connect::Load>>,
}

impl Client {
    pub(crate) fn new(settings: &Settings, prompter: Arc<Prompter>) -> Self {
        Self {
            prompter,
            settings: settings.clone(),
            resolver: Mutex::default(),
            matching: Semaphore::new(MATCHING),
            known_hosts: Mutex::new(known_hosts::KnownHosts::with(&settings.env_credentials)),
            keys: keys::Keys::with(&settings.env_credentials),
            bastions: Mutex::default(),
            loads: Mutex::default(),
        }
    }

    pub(crate) async fn resolve(
        &self,
        ssh: &Ssh,
        connect_timeout: Option<Duration>,
    ) -> Result<Arc<Server>, Error> {
        let read = || {
            let config = Config::read(self.settings.ssh_config.as_deref())?;
            let options = config::parse_options(&self.settings.ssh_options)?;
            Ok(Arc::new(Resolver {
                config,
                options,
                environment: self.settings.env_credentials.clone(),
            }))
        };
        let resolver = self.resolver.lock().get_or_insert_with(read).clone()?;
        let connect_timeout = connect_timeout.or(self.settings.connect_timeout);
        if !resolver.config.runs_commands {
            return resolver.resolve(ssh, connect_timeout).map(Arc::new);
        }
        let _permit = self.matching.acquire().await;
        let ssh = ssh.clone();
        let server =
            tokio::task::spawn_blocking(move || resolver.resolve(&ssh, connect_timeout)).await;
        server.map_err(|error| Error::Config(error.to_string()))?.map(Arc::new)
    }

    pub(crate) async fn open(
        self: &Arc<Self>,
        server: &Arc<Server>,
        command: &str,
        tty: bool,
        permit: HandshakePermit,
    ) -> Result<Pipes, Error> {
        channel::exec(self.connect(server, permit).await?, command, tty, self.settings.idle_timeout)
            .await
    }

    /// One login serves all the hosts behind a bastion, and one failure is reported to all who
    /// waited for it. A refusal is final: asking again for each host could lock the account.
    fn bastion(self: &Arc<Self>, server: &Arc<Server>) -> Bastion {
        let mut bastions = self.bastions.lock();
        let name = format!("{}@{}", server.credentials.user, server.route());
        let usable = bastions.get(&name).filter(|login| match login.peek() {
            Some(Ok(connection)) => !connection.handle.is_closed(),
            Some(Err(Error::Unreachable(_))) => false,
            Some(Err(_)) | None => true,
        });
        if let Some(login) = usable {
            return login.clone();
        }
        let (client, server) = (self.clone(), server.clone());
        let login = async move {
            client.connect(&server, HandshakePermit::unlimited()).await.map(Arc::new)
        };
        let login = login.boxed().shared();
        bastions.insert(name, login.clone());
        login
    }

    pub(crate) fn refresh(&self) {
        *self.resolver.lock() = None;
        self.keys.refresh();
        self.bastions.lock().retain(|_, login| !matches!(login.peek(), Some(Err(_))));
    }

    /// Disconnects from the bastions, once the hosts behind them are done.
    pub(crate) fn close(&self) {
        self.bastions.lock().clear();
    }
}
