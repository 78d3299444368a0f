//! One host's serving shell, replaced whenever its link drops.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::job::Board;
use crate::lock::Claim;
use crate::operator::Desk;
use crate::pool::Place;
use crate::shell::{HUNG_UP, Kind, Request, Shell, Start, Terms};
use crate::turn::{Backoff, Turn, Turns, semaphore};
use crate::{
    Endpoint, Error, Identity, Library, Notice, Reply, Script, Settings, local, locked, ssh,
};

pub(crate) static STOP: Library = Library::new("push-stop", include_str!("sh/stop.sh"));

/// A request under which this many connections drop is probably what ends them.
const MAX_ATTEMPTS: u32 = 5;

/// What all of a pool's logins share.
pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) desk: Arc<Desk>,
    pub(crate) turns: Turns,
    pub(crate) ssh: Arc<ssh::Client>,
}

/// An endpoint with its SSH configuration looked up.
pub(crate) struct Destination {
    pub(crate) endpoint: Endpoint,
    /// `None` for this machine.
    pub(crate) server: Option<Arc<ssh::Server>>,
}

pub(crate) struct Login {
    pub(crate) context: Arc<Context>,
    pub(crate) destination: Destination,
    pub(crate) jobs: Arc<Board>,
    pub(crate) commands: Arc<Semaphore>,
    /// This login's sessions queue here for the host's lock, so that only one of them asks the host.
    pub(crate) lock_queue: Arc<Semaphore>,
    /// The locks held, which a new shell has to take over.
    pub(crate) claims: Mutex<Vec<Claim>>,
    shell: Mutex<Arc<Shell>>,
    /// Held while the shell is being replaced.
    replacing: tokio::sync::Mutex<()>,
    /// Why the host was given up.
    failure: OnceLock<Error>,
    round_trips: AtomicU64,
    pub(crate) place: Place,
}

/// Counts the connections that dropped under one request.
#[derive(Default)]
pub(crate) struct Attempts(u32);

impl Attempts {
    /// Passes the error on, unless the request may be sent again.
    pub(crate) fn forgive(&mut self, error: Error) -> Result<(), Error> {
        self.0 += 1;
        match error {
            Error::Lost(_) if self.0 < MAX_ATTEMPTS => Ok(()),
            error => Err(error),
        }
    }
}

impl Context {
    /// Nothing has run yet, so a link that drops just after the login is simply made again.
    async fn first_shell(
        &self,
        to: &Destination,
        jobs: &Arc<Board>,
        mut turn: Turn,
    ) -> Result<Shell, Error> {
        let mut attempts = Attempts::default();
        loop {
            match self.start_shell(to, jobs, turn).await {
                Ok(shell) => return Ok(shell),
                Err(error) => attempts.forgive(error).map_err(|error| match error {
                    Error::Lost(cause) => Error::Unreachable(cause),
                    error => error,
                })?,
            }
            turn = self.turns.take().await;
        }
    }

    async fn start_shell(
        &self,
        to: &Destination,
        jobs: &Arc<Board>,
        turn: Turn,
    ) -> Result<Shell, Error> {
        let start = Start::new(&to.endpoint)?;
        let mut wire = match &to.server {
            Some(server) => {
                Box::pin(self.ssh.open(server, &start.command(), start.tty, turn)).await?
            }
            None => {
                drop(turn);
                local::open(&start.command())?
            }
        };
        let idle_timeout = self.settings.idle_timeout;
        start.escalate(&mut wire, &self.desk, idle_timeout).await?;
        let terms = Terms {
            state_folder: to.endpoint.state_folder.as_deref().unwrap_or_default(),
            idle_timeout,
            max_reply: self.settings.max_output.saturating_mul(4).max(64 << 20),
            jobs: jobs.clone(),
        };
        Ok(Shell::serve(wire, terms))
    }
}

impl Login {
    pub(crate) async fn open(
        context: Arc<Context>,
        destination: Destination,
        place: Place,
        turn: Turn,
    ) -> Result<Self, Error> {
        let jobs = Arc::new(Board::new(context.settings.max_output.saturating_add(8192)));
        let shell = context.first_shell(&destination, &jobs, turn).await?;
        Ok(Self {
            lock_queue: semaphore(1),
            commands: semaphore(context.settings.per_host),
            context,
            destination,
            jobs,
            claims: Mutex::default(),
            shell: Mutex::new(Arc::new(shell)),
            replacing: tokio::sync::Mutex::default(),
            failure: OnceLock::new(),
            round_trips: AtomicU64::new(0),
            place,
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.context.settings
    }

    /// The latest shell, which may have ended.
    pub(crate) fn current(&self) -> Arc<Shell> {
        locked(&self.shell).clone()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.current().end().is_none()
    }

    pub(crate) fn count(&self, request: &Request) {
        self.round_trips.fetch_add(request.round_trips(), Ordering::Relaxed);
    }

    pub(crate) fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }

    /// A shell that is not known to have ended, logging in again if need be.
    async fn shell(&self) -> Result<Arc<Shell>, Error> {
        let _alone = self.replacing.lock().await;
        if let Some(error) = self.failure.get() {
            return Err(error.clone());
        }
        let old = self.current();
        let cause = match old.end() {
            None => return Ok(old),
            Some(Error::Lost(cause) | Error::Request(cause)) => cause.clone(),
            Some(error) => return Err(error.clone()),
        };
        if cause != HUNG_UP {
            let host = self.destination.endpoint.id.clone();
            self.context.desk.notice(Notice::Reconnecting { host, cause: cause.clone() });
        }
        let passing = |error: &Error| matches!(error, Error::Unreachable(_) | Error::Lost(_));
        let limit = self.settings().idle_timeout;
        Box::pin(self.replace(limit, passing)).await.map_err(|error| {
            let error = match error {
                Error::Lost(error) => error,
                error => error.to_string(),
            };
            let error = Error::Lost(format!(
                "{cause}, and logging in again failed (--idle-timeout is {limit:?}): {error}"
            ));
            self.failure.get_or_init(|| error).clone()
        })
    }

    /// Logs in to a host that is rebooting, and may refuse in any way but by showing another key.
    pub(crate) async fn await_return(&self) -> Result<(), Error> {
        let _alone = self.replacing.lock().await;
        if !self.is_open() {
            let passing = |error: &Error| !matches!(error, Error::HostKey(_) | Error::Busy { .. });
            Box::pin(self.replace(Duration::MAX, passing)).await?;
        }
        Ok(())
    }

    /// Logs in until it works, `limit` is up, or an error comes that is not `passing`.
    async fn replace(
        &self,
        limit: Duration,
        passing: fn(&Error) -> bool,
    ) -> Result<Arc<Shell>, Error> {
        let began = Instant::now();
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        let mut last = Error::Unreachable("the host did not answer".into());
        loop {
            match timeout(limit.saturating_sub(began.elapsed()), self.successor()).await {
                Ok(Ok(shell)) => {
                    *locked(&self.shell) = shell.clone();
                    return Ok(shell);
                }
                Ok(Err(error)) if passing(&error) => last = error,
                Ok(Err(error)) => return Err(error),
                Err(_) => return Err(last),
            }
            sleep(backoff.next()).await;
        }
    }

    /// Starts a shell that ends the last one, and takes over its locks.
    async fn successor(&self) -> Result<Arc<Shell>, Error> {
        let turn = self.context.turns.take().await;
        let shell = self.context.start_shell(&self.destination, &self.jobs, turn).await?;
        let old = self.current().identity().map(|identity| identity.stamp.clone());
        let fence = Script::call(&STOP, "push_fence").arg(old.unwrap_or_default());
        shell.send(Request::new(Kind::Ask, &[fence])?).await?;
        let claims = locked(&self.claims).clone();
        for claim in claims {
            claim.take_over(&shell).await?;
        }
        Ok(Arc::new(shell))
    }

    /// A shell that has said who it is. Only such a shell can be ended by its successor, so no
    /// other is given anything that changes the host.
    pub(crate) async fn greeted(&self) -> Result<(Arc<Shell>, Identity), Error> {
        let mut attempts = Attempts::default();
        loop {
            let shell = self.shell().await?;
            match shell.greeted().await.cloned() {
                Ok(identity) => return Ok((shell, identity)),
                Err(error) => attempts.forgive(error)?,
            }
        }
    }

    /// Sends a request that does no harm twice, again if the link drops under it.
    pub(crate) async fn repeat(&self, request: Arc<Request>) -> Result<Vec<Reply>, Error> {
        let mut attempts = Attempts::default();
        loop {
            match self.shell().await?.send(request.clone()).await {
                Ok(replies) => return Ok(replies),
                Err(error) => attempts.forgive(error)?,
            }
        }
    }

    /// Housekeeping: not waited for, and not worth a new login.
    pub(crate) fn tell(&self, script: Script) {
        if let Ok(request) = Request::new(Kind::Ask, &[script]) {
            drop(self.current().send(request));
        }
    }
}
