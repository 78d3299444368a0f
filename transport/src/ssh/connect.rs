//! From dial to login, again if the server drops us before it has judged us.

use std::sync::{Arc, Mutex, OnceLock};

use futures::StreamExt;
use russh::client::{self, DisconnectReason, Handle};
use russh::keys::PublicKeyOrCertificate;
use tokio::process::Child;
use tokio::time::sleep;

use super::Client;
use super::auth::Authentication;
use super::host_key::{Verdict, prefer_known};
use super::known_hosts::Known;
use super::server::{Server, Way};
use super::stream::{self, Halves, Leash, Stream};
use crate::turn::{Backoff, Clock, Turn};
use crate::wire::Tail;
use crate::{Error, local, locked};

/// A login. Dropping it hangs up.
pub(super) struct Connection {
    pub(super) handle: Handle<Events>,
    pub(super) leash: Leash,
    _carrier: Carrier,
}

/// What has to live for as long as the connection does.
#[derive(Default)]
struct Carrier {
    _bastion: Option<Arc<Connection>>,
    _proxy: Option<Child>,
}

#[derive(Debug)]
pub(super) enum Setback {
    /// The connection ended, as it does when a server has too many logins in progress.
    Dropped,
    Ssh(russh::Error),
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<russh::Error> for Setback {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{Disconnect, HUP, IO, RecvError, SendError};
        match error {
            Disconnect | HUP | IO(_) | RecvError | SendError => Self::Dropped,
            error => Self::Ssh(error),
        }
    }
}

/// Hears from the SSH library.
pub(super) struct Events {
    client: Arc<Client>,
    server: Arc<Server>,
    expected: Vec<Known>,
    heard: Arc<Heard>,
}

#[derive(Default)]
struct Heard {
    verdict: OnceLock<Verdict>,
    farewell: OnceLock<String>,
    /// What a `ProxyCommand` wrote on its stderr.
    complaints: Mutex<Tail>,
}

impl client::Handler for Events {
    type Error = Setback;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Setback> {
        let hosts = &mut locked(&self.client.known_hosts);
        let verdict = self.server.trust.judge(key, &self.expected, hosts, &self.client.desk)?;
        let _ = self.heard.verdict.set(verdict);
        Ok(true)
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Setback>) -> Result<(), Setback> {
        if let DisconnectReason::ReceivedDisconnect(farewell) = reason {
            let _ = self.heard.farewell.set(farewell.message);
        }
        Ok(())
    }
}

impl Client {
    pub(super) async fn connect(
        self: &Arc<Self>,
        server: &Arc<Server>,
        mut turn: Turn,
    ) -> Result<Connection, Error> {
        let route = server.route();
        let mut clock = Clock::new(server.connect_timeout, server.address());
        let mut backoff = Backoff::up_to(server.connect_timeout / 8);
        let logins = || locked(&self.logins).get(&route).copied();
        let mut seen = logins();
        let mut dropped = None;
        loop {
            let heard = Arc::new(Heard::default());
            let setback = match self.attempt(server, &heard, &mut turn, &mut clock).await {
                Ok(connection) => {
                    *locked(&self.logins).entry(route.clone()).or_default() += 1;
                    return Ok(connection);
                }
                Err(setback) => setback,
            };
            let explain = |what: &str| {
                Error::Unreachable(locked(&heard.complaints).explain(&format!("{route} {what}")))
            };
            match setback {
                Setback::Dropped => {
                    dropped = Some(explain("keeps closing the connection before the login"))
                }
                Setback::Ssh(error) => {
                    return Err(explain(&format!("failed the SSH handshake: {error}")));
                }
                Setback::Final(error) if clock.is_up() => return Err(dropped.unwrap_or(error)),
                Setback::Final(error) => return Err(error),
            }
            turn.make_way();
            // While the server lets others in, we are only queueing.
            if std::mem::replace(&mut seen, logins()) != seen {
                clock.restart();
            }
            clock
                .run(sleep(backoff.next()))
                .await
                .map_err(|late| dropped.clone().unwrap_or(late))?;
            turn.resume().await;
        }
    }

    async fn attempt(
        self: &Arc<Self>,
        server: &Arc<Server>,
        heard: &Arc<Heard>,
        turn: &mut Turn,
        clock: &mut Clock,
    ) -> Result<Connection, Setback> {
        let expected = server.trust.expected(&mut locked(&self.known_hosts))?;
        let mut config = client::Config {
            preferred: server.algorithms.clone(),
            keepalive_interval: Some(self.idle_timeout / 4),
            // The stream gives up on a silent server, also while a write is blocked.
            keepalive_max: 0,
            // One channel that is not being read holds up all of a bastion's others.
            channel_buffer_size: 1024,
            ..client::Config::default()
        };
        prefer_known(&mut config.preferred, &expected);

        let (halves, carrier) = self.reach(server, heard, turn, clock).await?;
        turn.resume().await;
        let (stream, leash) = Stream::new(halves, self.idle_timeout);
        let events =
            Events { client: self.clone(), server: server.clone(), expected, heard: heard.clone() };
        let mut handle =
            clock.run(client::connect_stream(Arc::new(config), stream, events)).await??;

        let passwords = heard.verdict.get() == Some(&Verdict::Trusted);
        let mut authentication =
            Authentication::new(&mut handle, &server.credentials, clock, &self.desk);
        let why = match (authentication.run(&self.keys, passwords).await, heard.farewell.get()) {
            (Ok(true), _) => {
                return Ok(Connection { handle, leash, _carrier: carrier });
            }
            (Ok(false), _) if passwords => authentication.report(),
            (Ok(false), _) => {
                format!("{}; its key has changed, so it gets no password", authentication.report())
            }
            (Err(Setback::Dropped), Some(farewell)) => {
                format!("{farewell}; {}", authentication.report())
            }
            (Err(setback), _) => return Err(setback),
        };
        Err(Error::Denied(format!(
            "{} refused the login as {}: {why}",
            server.address(),
            server.credentials.user
        ))
        .into())
    }

    async fn reach(
        self: &Arc<Self>,
        server: &Server,
        heard: &Arc<Heard>,
        turn: &mut Turn,
        clock: &mut Clock,
    ) -> Result<(Halves, Carrier), Setback> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Unreachable(format!("cannot connect to {}: {cause}", server.route()))
        };
        match &server.way {
            Way::Direct { only_ipv6, from } => {
                let dial = turn.dial(stream::dial(&server.host, server.port, *only_ipv6, *from));
                Ok((clock.run(dial).await?.map_err(|error| failed(&error))?, Carrier::default()))
            }
            Way::Jump(bastion) => {
                let bastion = turn.dial(self.bastion(bastion)).await?;
                turn.resume().await;
                let tunnel = bastion.handle.channel_open_direct_tcpip(
                    &server.host,
                    server.port.into(),
                    "127.0.0.1",
                    0,
                );
                let tunnel = match clock.run(turn.dial(tunnel)).await? {
                    Err(russh::Error::ChannelOpenFailure(why)) => {
                        return Err(failed(&why.description()).into());
                    }
                    tunnel => tunnel?,
                };
                let (reader, writer) = tokio::io::split(tunnel.into_stream());
                Ok((
                    Halves(Box::pin(reader), Box::pin(writer)),
                    Carrier { _bastion: Some(bastion), _proxy: None },
                ))
            }
            Way::Command(command) => {
                let proxy = local::spawn(&format!("exec {command}"), true)
                    .map_err(|error| failed(&error))?;
                let heard = heard.clone();
                tokio::spawn(local::chunks(proxy.stderr).for_each(move |said| {
                    locked(&heard.complaints).push(&said);
                    std::future::ready(())
                }));
                Ok((
                    Halves(Box::pin(proxy.stdout), Box::pin(proxy.stdin)),
                    Carrier { _bastion: None, _proxy: Some(proxy.child) },
                ))
            }
        }
    }
}
