//! From dial to login, again if the server drops us before authentication.

use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use parking_lot::Mutex;
use russh::client::{self, DisconnectReason, Handle};
use russh::keys::PublicKeyOrCertificate;
use tokio::process::Child;
use tokio::time::sleep;

use super::Client;
use super::auth::Authentication;
use super::host_key::{Verdict, prefer_known};
use super::known_hosts::Known;
use super::server::{Dialer, Server};
use super::stream::{self, Halves, Stream, StreamGuard};
use crate::error::Error;
use crate::link::{Backoff, ConnectTimer, HandshakePermit, OutputTail, local};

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
        let logins = || self.logins.lock().get(&route).copied();
        let mut seen = logins();
        let mut dropped = None;
        loop {
            let log = Arc::new(HandshakeLog::default());
            let error = match self.attempt(server, &log, &mut permit, &mut timer).await {
                Ok(connection) => {
                    *self.logins.lock().entry(route.clone()).or_default() += 1;
                    return Ok(connection);
                }
                Err(error) => error,
            };
            let explain = |what: &str| {
                Error::Unreachable(log.proxy_stderr.lock().explain(&format!("{route} {what}")))
            };
            match error {
                AttemptError::Dropped => {
                    dropped = Some(explain("keeps closing the connection before the login"))
                }
                AttemptError::Ssh(error) => {
                    return Err(explain(&format!("failed the SSH handshake: {error}")));
                }
                AttemptError::Final(error) if timer.is_up() => return Err(dropped.unwrap_or(error)),
                AttemptError::Final(error) => return Err(error),
            }
            permit.release();
            // While the server lets others in, we are only queueing.
            if std::mem::replace(&mut seen, logins()) != seen {
                timer.restart();
            }
            timer
                .run(sleep(backoff.next()))
                .await
                .map_err(|late| dropped.clone().unwrap_or(late))?;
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
        let mut handle =
            timer.run(client::connect_stream(Arc::new(config), stream, handler)).await??;

        let passwords = log.verdict.get() == Some(&Verdict::Trusted);
        let mut authentication =
            Authentication::new(&mut handle, &server.credentials, timer, &self.prompter);
        let why = match (authentication.run(&self.keys, passwords).await, log.disconnect.get()) {
            (Ok(true), _) => {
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
