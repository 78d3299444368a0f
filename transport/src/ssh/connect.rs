//! From dial to login, again if the server drops us before authentication.

use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use parking_lot::{Mutex, MutexGuard};
use russh::client::{self, DisconnectReason, Handle};
use russh::keys::PublicKeyOrCertificate;
use tokio::process::Child;
use tokio::time::sleep;

use super::Client;
use super::auth::Authentication;
use super::host_key::{Verdict, prefer_known};
use super::key_deploy;
use super::known_hosts::Known;
use super::server::{Dialer, Server};
use super::stream::{self, Halves, Stream, StreamGuard};
use crate::error::Error;
use crate::link::{Backoff, ConnectTimer, HandshakePermit, OutputTail, local};

/// OpenSSH says this to an address that it penalises, and also beyond `MaxStartups`.
const NOT_ALLOWED: &str = "Not allowed at this time";

/// What push has asked of one server.
#[derive(Default)]
pub(super) struct Load {
    logins: u64,
    /// Each attempt holds a clone while it is under way.
    attempts: Arc<()>,
}

/// A login. Dropping it disconnects.
pub(super) struct Connection {
    pub(super) handle: Handle<Handler>,
    pub(super) guard: StreamGuard,
    _proxy: Proxy,
}

/// What has to live for as long as the connection does.
#[derive(Default)]
struct Proxy {
    _bastion: Option<Arc<Connection>>,
    _command: Option<Child>,
}

#[derive(Debug)]
pub(super) enum AttemptError {
    /// The connection ended, as it does when a server has too many logins in progress.
    Dropped,
    /// The server said this in place of its version.
    TurnedAway(String),
    Ssh(russh::Error),
    Final(Error),
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<russh::Error> for AttemptError {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{Disconnect, HUP, IO, RecvError, SendError};
        match error {
            Disconnect | HUP | IO(_) | RecvError | SendError => Self::Dropped,
            error => Self::Ssh(error),
        }
    }
}

/// Receives the events of the SSH library.
pub(super) struct Handler {
    client: Arc<Client>,
    server: Arc<Server>,
    expected: Vec<Known>,
    log: Arc<HandshakeLog>,
}

#[derive(Default)]
struct HandshakeLog {
    verdict: OnceLock<Verdict>,
    disconnect: OnceLock<String>,
    /// What a `ProxyCommand` wrote on its stderr.
    proxy_stderr: Mutex<OutputTail>,
}

impl client::Handler for Handler {
    type Error = AttemptError;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, AttemptError> {
        let hosts = &mut self.client.known_hosts.lock();
        let verdict =
            self.server.trust.verify(key, &self.expected, hosts, &self.client.prompter)?;
        let _ = self.log.verdict.set(verdict);
        Ok(true)
    }

    async fn disconnected(
        &mut self,
        reason: DisconnectReason<AttemptError>,
    ) -> Result<(), AttemptError> {
        if let DisconnectReason::ReceivedDisconnect(disconnect) = reason {
            let _ = self.log.disconnect.set(disconnect.message);
        }
        Ok(())
    }
}

impl Client {
    pub(super) async fn connect(
        self: &Arc<Self>,
        server: &Arc<Server>,
        mut permit: HandshakePermit,
    ) -> Result<Connection, Error> {
        let route = server.route();
        let mut timer = ConnectTimer::new(server.connect_timeout, server.address());
        let mut backoff = Backoff::up_to(server.connect_timeout / 8);
        let load =
            || MutexGuard::map(self.loads.lock(), |all| all.entry(route.clone()).or_default());
        let mut seen = load().logins;
        let mut dropped = None;
        loop {
            let log = Arc::new(HandshakeLog::default());
            let under_way = load().attempts.clone();
            let error = match self.attempt(server, &log, &mut permit, &mut timer).await {
                Ok(connection) => {
                    load().logins += 1;
                    return Ok(connection);
                }
                Err(error) => error,
            };
            drop(under_way);
            let explain = |what: &str| {
                Error::Unreachable(log.proxy_stderr.lock().explain(&format!("{route} {what}")))
            };
            let is_penalty = matches!(&error, AttemptError::TurnedAway(it) if it == NOT_ALLOWED);
            let cause = match error {
                AttemptError::Dropped => explain("keeps closing the connection before the login"),
                AttemptError::TurnedAway(_) if is_penalty => explain(&format!(
                    "says \"{NOT_ALLOWED}\": after failed logins it penalises this address \
                     (PerSourcePenalties), or it has too many logins in progress (MaxStartups)"
                )),
                AttemptError::TurnedAway(said) => explain(&format!("says {said:?}, and closes")),
                AttemptError::Ssh(error) => {
                    return Err(explain(&format!("failed the SSH handshake: {error}")));
                }
                AttemptError::Final(error) if timer.is_up() => return Err(dropped.unwrap_or(error)),
                AttemptError::Final(error) => return Err(error),
            };
            permit.release();
            // While the server lets others in, we are only queueing.
            let has_let_in = std::mem::replace(&mut seen, load().logins) != seen;
            if has_let_in {
                timer.restart();
            }
            timer.run(sleep(backoff.next())).await.map_err(|_| cause.clone())?;
            // Only a crowd of our own making is worth waiting out.
            let is_crowded = || Arc::strong_count(&load().attempts) > 1;
            if is_penalty && !has_let_in && !is_crowded() && load().logins == seen {
                return Err(cause);
            }
            dropped = Some(cause);
            permit.reacquire().await;
        }
    }

    async fn attempt(
        self: &Arc<Self>,
        server: &Arc<Server>,
        log: &Arc<HandshakeLog>,
        permit: &mut HandshakePermit,
        timer: &mut ConnectTimer,
    ) -> Result<Connection, AttemptError> {
        let new_key = server.credentials.key_to_deploy.as_deref();
        let new_key = new_key.map(|path| key_deploy::public_key(&self.keys, path)).transpose()?;
        let expected = server.trust.expected(&mut self.known_hosts.lock())?;
        let mut config = client::Config {
            preferred: server.algorithms.clone(),
            keepalive_interval: Some(self.settings.idle_timeout / 4),
            // The stream gives up on a silent server, also while a write is blocked.
            keepalive_max: 0,
            // One channel that is not being read holds up all of a bastion's others.
            channel_buffer_size: 1024,
            ..client::Config::default()
        };
        prefer_known(&mut config.preferred, &expected);

        let (halves, proxy) = self.open_stream(server, log, permit, timer).await?;
        permit.reacquire().await;
        let (stream, guard) = Stream::new(halves, self.settings.idle_timeout);
        let handler =
            Handler { client: self.clone(), server: server.clone(), expected, log: log.clone() };
        let handshake =
            timer.run(client::connect_stream(Arc::new(config), stream, handler)).await?;
        let mut handle = handshake.map_err(|error| match (error, guard.refusal()) {
            (AttemptError::Dropped, Some(said)) => AttemptError::TurnedAway(said.to_owned()),
            (error, _) => error,
        })?;

        let passwords = log.verdict.get() == Some(&Verdict::Trusted);
        let mut authentication =
            Authentication::new(&mut handle, &server.credentials, timer, &self.prompter);
        let why = match (authentication.run(&self.keys, passwords).await, log.disconnect.get()) {
            (Ok(true), _) => {
                if let Some(key) = new_key.filter(|_| authentication.has_sent_password()) {
                    key_deploy::authorize(&handle, &key, self.settings.idle_timeout).await?;
                }
                return Ok(Connection { handle, guard, _proxy: proxy });
            }
            (Ok(false), _) if passwords => authentication.report(),
            (Ok(false), _) => {
                format!("{}; its key has changed, so it gets no password", authentication.report())
            }
            (Err(AttemptError::Dropped), Some(disconnect)) => {
                format!("{disconnect}; {}", authentication.report())
            }
            (Err(error), _) => return Err(error),
        };
        Err(Error::Denied(format!(
            "{} refused the login as {}: {why}",
            server.address(),
            server.credentials.user
        ))
        .into())
    }

    async fn open_stream(
        self: &Arc<Self>,
        server: &Server,
        log: &Arc<HandshakeLog>,
        permit: &mut HandshakePermit,
        timer: &mut ConnectTimer,
    ) -> Result<(Halves, Proxy), AttemptError> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Unreachable(format!("cannot connect to {}: {cause}", server.route()))
        };
        match &server.dialer {
            Dialer::Direct { only_ipv6, from } => {
                let dial = permit.dial(stream::dial(&server.host, server.port, *only_ipv6, *from));
                Ok((timer.run(dial).await?.map_err(|error| failed(&error))?, Proxy::default()))
            }
            Dialer::Jump(bastion) => {
                let bastion = permit.dial(self.bastion(bastion)).await?;
                permit.reacquire().await;
                let tunnel = bastion.handle.channel_open_direct_tcpip(
                    &server.host,
                    server.port.into(),
                    "127.0.0.1",
                    0,
                );
                let tunnel = match timer.run(permit.dial(tunnel)).await? {
                    Err(russh::Error::ChannelOpenFailure(why)) => {
                        return Err(failed(&why.description()).into());
                    }
                    tunnel => tunnel?,
                };
                let (reader, writer) = tokio::io::split(tunnel.into_stream());
                Ok((
                    Halves(Box::pin(reader), Box::pin(writer)),
                    Proxy { _bastion: Some(bastion), _command: None },
                ))
            }
            Dialer::Command(command) => {
                let proxy = local::spawn(&format!("exec {command}"), true)
                    .map_err(|error| failed(&error))?;
                let log = log.clone();
                tokio::spawn(local::chunks(proxy.stderr).for_each(move |bytes| {
                    log.proxy_stderr.lock().push(&bytes);
                    std::future::ready(())
                }));
                Ok((
                    Halves(Box::pin(proxy.stdout), Box::pin(proxy.stdin)),
                    Proxy { _bastion: None, _command: Some(proxy.child) },
                ))
            }
        }
    }
}
