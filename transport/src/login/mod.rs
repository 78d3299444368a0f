//! One host's serving shell, replaced whenever its link drops.

mod idle;
mod lock;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use crate::config::{Endpoint, Notice, Prompter, Settings};
use crate::error::Error;
use crate::link::{Backoff, HandshakeLimiter, HandshakePermit, local, semaphore};
use crate::script::{Reply, Script};
use crate::shell::{
    CLOSED_BY_PUSH, Identity, Kind, Launcher, Request, RunningProcesses, STOP, Shell, ShellOptions,
    only,
};
use crate::ssh;
pub(crate) use idle::IdleLogins;
pub(crate) use lock::{LockClaim, TAKEN};

/// A request under which this many connections drop is probably what ends them.
const MAX_ATTEMPTS: u32 = 5;

/// What all of a pool's logins share.
pub(crate) struct LoginContext {
    pub(crate) settings: Settings,
    pub(crate) prompter: Arc<Prompter>,
    pub(crate) handshakes: HandshakeLimiter,
    pub(crate) ssh: Arc<ssh::Client>,
}

/// An endpoint with its SSH configuration looked up.
pub(crate) struct Destination {
    pub(crate) endpoint: Endpoint,
    /// `None` for this machine.
    pub(crate) server: Option<Arc<ssh::Server>>,
}

/// A login's share of the pool's limits.
pub(crate) struct Permits {
    pub(crate) _host: Option<OwnedSemaphorePermit>,
    pub(crate) _descriptors: Option<OwnedSemaphorePermit>,
    /// Whether the login is for one session only.
    pub(crate) is_single_use: bool,
}

pub(crate) struct Login {
    pub(crate) context: Arc<LoginContext>,
    pub(crate) destination: Destination,
    pub(crate) processes: Arc<RunningProcesses>,
    pub(crate) commands: Arc<Semaphore>,
    /// This login's sessions queue here for the host's lock, so that only one of them asks the host.
    pub(crate) lock_queue: Arc<Semaphore>,
    /// The locks held, which a new shell has to take over.
    pub(crate) claims: Mutex<Vec<LockClaim>>,
    shell: Mutex<Arc<Shell>>,
    /// Held while the shell is being replaced.
    replacing: tokio::sync::Mutex<()>,
    /// Why the host was given up.
    failure: OnceLock<Error>,
    round_trips: AtomicU64,
    /// Each unanswered request that was counted has a clone.
    waiting: Arc<()>,
    permits: Permits,
}

/// Counts the connections that dropped under one request.
#[derive(Default)]
pub(crate) struct Attempts(u32);

impl Attempts {
    /// Passes the error on, unless the request may be sent again.
    pub(crate) fn allow_retry(&mut self, error: Error) -> Result<(), Error> {
        self.0 += 1;
        match error {
            Error::Lost(_) if self.0 < MAX_ATTEMPTS => Ok(()),
            error => Err(error),
        }
    }
}

impl LoginContext {
    /// Nothing has run yet, so a link that drops just after the login is simply made again.
    async fn first_shell(
        &self,
        to: &Destination,
        processes: &Arc<RunningProcesses>,
        mut permit: HandshakePermit,
    ) -> Result<Shell, Error> {
        let mut attempts = Attempts::default();
        loop {
            match self.start_shell(to, processes, permit).await {
                Ok(shell) => return Ok(shell),
                Err(error) => attempts.allow_retry(error).map_err(|error| match error {
                    Error::Lost(cause) => Error::Unreachable(cause),
                    error => error,
                })?,
            }
            permit = self.handshakes.take().await;
        }
    }

    async fn start_shell(
        &self,
        to: &Destination,
        processes: &Arc<RunningProcesses>,
        permit: HandshakePermit,
    ) -> Result<Shell, Error> {
        let launcher = Launcher::new(&to.endpoint)?;
        let mut pipes = match &to.server {
            Some(server) => {
                Box::pin(self.ssh.open(server, &launcher.command(), launcher.tty, permit)).await?
            }
            None => {
                drop(permit);
                local::open(&launcher.command())?
            }
        };
        let idle_timeout = self.settings.idle_timeout;
        launcher.escalate(&mut pipes, &self.prompter, idle_timeout).await?;
        let options = ShellOptions {
            state_folder: to.endpoint.state_folder.clone().unwrap_or_default(),
            idle_timeout,
            max_reply: self.settings.max_output.saturating_mul(4).max(64 << 20),
            processes: processes.clone(),
        };
        Ok(Shell::serve(pipes, options))
    }
}

impl Login {
    pub(crate) async fn open(
        context: Arc<LoginContext>,
        destination: Destination,
        permits: Permits,
        permit: HandshakePermit,
    ) -> Result<Self, Error> {
        let processes =
            Arc::new(RunningProcesses::new(context.settings.max_output.saturating_add(8192)));
        let shell = context.first_shell(&destination, &processes, permit).await?;
        Ok(Self {
            lock_queue: semaphore(1),
            commands: semaphore(context.settings.per_host),
            context,
            destination,
            processes,
            claims: Mutex::default(),
            shell: Mutex::new(Arc::new(shell)),
            replacing: tokio::sync::Mutex::default(),
            failure: OnceLock::new(),
            round_trips: AtomicU64::new(0),
            waiting: Arc::default(),
            permits,
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.context.settings
    }

    /// The latest shell, which may have ended.
    pub(crate) fn current(&self) -> Arc<Shell> {
        self.shell.lock().clone()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.current().end().is_none()
    }

    /// Hold the result until the answer is in. A request that is sent meanwhile shares the wait.
    #[must_use]
    pub(crate) fn count(&self, request: &Request) -> Arc<()> {
        let is_shared = Arc::strong_count(&self.waiting) > 1;
        self.round_trips.fetch_add(request.round_trips() - u64::from(is_shared), Ordering::Relaxed);
        self.waiting.clone()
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
        if cause != CLOSED_BY_PUSH {
            let host = self.destination.endpoint.id.clone();
            self.context.prompter.notice(Notice::Reconnecting { host, cause: cause.clone() });
        }
        let is_transient = |error: &Error| matches!(error, Error::Unreachable(_) | Error::Lost(_));
        let limit = self.settings().idle_timeout;
        Box::pin(self.replace(limit, is_transient)).await.map_err(|error| {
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
    pub(crate) async fn reconnect_after_reboot(&self) -> Result<(), Error> {
        let _alone = self.replacing.lock().await;
        if !self.is_open() {
            let is_transient =
                |error: &Error| !matches!(error, Error::HostKey(_) | Error::Busy { .. });
            Box::pin(self.replace(Duration::MAX, is_transient)).await?;
        }
        Ok(())
    }

    /// Logs in until it works, `limit` is up, or an error comes that is not `is_transient`.
    async fn replace(
        &self,
        limit: Duration,
        is_transient: fn(&Error) -> bool,
    ) -> Result<Arc<Shell>, Error> {
        let began = Instant::now();
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        let mut last = Error::Unreachable("the host did not answer".into());
        loop {
            match timeout(limit.saturating_sub(began.elapsed()), self.start_replacement()).await {
                Ok(Ok(shell)) => {
                    *self.shell.lock() = shell.clone();
                    return Ok(shell);
                }
                Ok(Err(error)) if is_transient(&error) => last = error,
                Ok(Err(error)) => return Err(error),
                Err(_) => return Err(last),
            }
            sleep(backoff.next()).await;
        }
    }

    /// Starts a shell that ends the last one, and takes over its locks.
    async fn start_replacement(&self) -> Result<Arc<Shell>, Error> {
        let permit = self.context.handshakes.take().await;
        let shell = self.context.start_shell(&self.destination, &self.processes, permit).await?;
        let old = self.current().identity().map(|identity| identity.stamp.clone());
        let fence = Script::call(&STOP, "push_fence").arg(old.unwrap_or_default());
        shell.send(Request::new(Kind::Ask, &[fence])?).await?;
        let claims = self.claims.lock().clone();
        for claim in claims {
            claim.take_over(&shell).await?;
        }
        Ok(Arc::new(shell))
    }

    /// A shell that has said who it is. Only such a shell can be ended by its successor, so no
    /// other is given anything that changes the host.
    pub(crate) async fn identified(&self) -> Result<(Arc<Shell>, Identity), Error> {
        let mut attempts = Attempts::default();
        loop {
            let shell = self.shell().await?;
            match shell.identified().await.cloned() {
                Ok(identity) => return Ok((shell, identity)),
                Err(error) => attempts.allow_retry(error)?,
            }
        }
    }

    /// Sends a request that does no harm twice, again if the link drops under it.
    pub(crate) async fn send_retrying(&self, request: Arc<Request>) -> Result<Vec<Reply>, Error> {
        let mut attempts = Attempts::default();
        loop {
            match self.shell().await?.send(request.clone()).await {
                Ok(replies) => return Ok(replies),
                Err(error) => attempts.allow_retry(error)?,
            }
        }
    }

    /// Runs scripts that only read.
    pub(crate) async fn ask(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        let request = Request::new(Kind::Ask, scripts)?;
        let _waiting = self.count(&request);
        self.send_retrying(request).await
    }

    /// Runs a script that takes no time, and is harmless if it runs twice.
    pub(crate) async fn probe(&self, script: Script) -> Result<Reply, Error> {
        only(self.send_retrying(Request::new(Kind::Probe, &[script])?).await?)
    }

    /// Housekeeping: not waited for, and not worth a new login.
    pub(crate) fn send_and_forget(&self, script: Script) {
        if let Ok(request) = Request::new(Kind::Ask, &[script]) {
            drop(self.current().send(request));
        }
    }
}
