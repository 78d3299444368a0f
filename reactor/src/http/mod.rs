//! The HTTP endpoint: events in, metrics out. docs/events.md has its routes and settings.

mod connection;
mod metrics;
mod refusal;
mod routes;
mod settings;
mod tally;
mod tls;
mod token;

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::refusal::Refusal;
use self::routes::Response;
use self::settings::Settings;
use self::tally::Tally;
use self::token::Token;
use crate::log::Level;
use crate::shared::Shared as Reactor;

/// Clients past `max_connections` that are told so at one time. Any further ones are only dropped.
const TURNED_AWAY_AT_ONCE: usize = 64;
const BACKLOG: u32 = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// For the requests under way when the reactor stops.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("push_http {0}")]
    Setting(String),
    #[error("push_http cannot read {}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("push_http cannot listen on {0}: {1}")]
    Bind(SocketAddr, io::Error),
}

impl Error {
    fn setting(problem: impl Into<String>) -> Self {
        Self::Setting(problem.into())
    }

    fn file<E: Display>(path: &Path) -> impl FnOnce(E) -> Self {
        move |error| Self::File { path: path.to_owned(), problem: error.to_string() }
    }
}

pub(crate) struct Endpoint {
    listener: TcpListener,
    shared: Arc<Shared>,
    connections: TaskTracker,
}

/// What all connections have in common.
struct Shared {
    reactor: Arc<Reactor>,
    settings: Settings,
    tls: Option<TlsAcceptor>,
    limiter: Option<(DefaultDirectRateLimiter, NonZeroU32)>,
    tally: Tally,
    stop: CancellationToken,
}

impl Endpoint {
    /// `None` if `master` asks for none.
    pub(crate) fn bind(reactor: &Arc<Reactor>) -> Result<Option<Self>, Error> {
        let folder = reactor.config_dir.as_deref().unwrap_or(Path::new("."));
        let Some(mut settings) = Settings::read(&reactor.config().opts, folder)? else {
            return Ok(None);
        };
        let tls =
            settings.tls.as_ref().map(|(chain, key)| tls::acceptor(chain, key)).transpose()?;
        let wanted = settings.address;
        let listener;
        (listener, settings.address) =
            listen(wanted).map_err(|error| Error::Bind(wanted, error))?;
        let limiter =
            settings.max_rate.map(|rate| (RateLimiter::direct(Quota::per_second(rate)), rate));
        let (reactor, tally, stop) = (reactor.clone(), Tally::default(), CancellationToken::new());
        let shared = Arc::new(Shared { reactor, settings, tls, limiter, tally, stop });
        Ok(Some(Self { listener, shared, connections: TaskTracker::new() }))
    }

    /// Never returns.
    pub(crate) async fn serve(&self) {
        let shared = &self.shared;
        shared.introduce();
        let limit = shared.settings.max_connections;
        let [places, spare] =
            [limit, TURNED_AWAY_AT_ONCE].map(|size| Arc::new(Semaphore::new(size)));
        loop {
            let stream = match self.listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    shared.complain("accept", Level::Error, format_args!("cannot accept: {error}"));
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let place = places.clone().try_acquire_owned();
            let has_place = place.is_ok();
            let Ok(permit) = place.or_else(|_| spare.clone().try_acquire_owned()) else {
                shared.refuse(&Refusal::Crowded(limit));
                continue;
            };
            let shared = shared.clone();
            self.connections.spawn(async move {
                connection::serve(&shared, stream, has_place).await;
                drop(permit);
            });
        }
    }

    pub(crate) async fn close(self) {
        drop(self.listener);
        self.shared.stop.cancel();
        self.connections.close();
        let _ = timeout(GRACE, self.connections.wait()).await;
    }
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}

impl Shared {
    fn introduce(&self) {
        let Settings { address, token, max_body, max_rate, max_connections, timeout, .. } =
            &self.settings;
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let (max_rate, timeout) = (max_rate.map_or(0, NonZeroU32::get), timeout.as_secs());
        self.reactor.log(Level::Info, format!(
            "listening on {scheme}://{address} (push_http max_body: {max_body}, max_rate: {max_rate}, \
             max_connections: {max_connections}, timeout: {timeout})"
        ));
        if self.tls.is_none() && !address.ip().is_loopback() {
            let warning =
                "push_http has no tls_cert, so its token crosses the network in the clear";
            self.reactor.log(Level::Warning, warning.into());
        }
        if token.is_short {
            let least = Token::ADVISED_LENGTH;
            let warning =
                format!("push_http's token has under {least} characters, and may be guessed");
            self.reactor.log(Level::Warning, warning);
        }
    }

    fn refuse(&self, refusal: &Refusal) -> Response {
        let (reason, status) = refusal.kind();
        let level = if status.is_server_error() { Level::Error } else { Level::Warning };
        self.complain(reason, level, refusal);
        refusal.to_response()
    }

    fn complain(&self, reason: &'static str, level: Level, cause: impl Display) {
        if let Some(total) = self.tally.count(reason) {
            self.reactor.log(level, format!("push_http: {cause}; {total} so far"));
        }
    }
}
