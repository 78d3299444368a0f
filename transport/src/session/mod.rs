//! What callers do with a login: scripts, commands and the lock.

mod collected;
mod lock;
mod owner;
mod perform;
mod reboot;
mod scope;
mod staged;
mod steps;
mod waits;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::Notice;
use crate::error::Error;
use crate::login::{IdleLogins, Login};
use crate::process::{DetachedProcess, Listener, record};
use crate::script::{Command, Output, Reply, Script};
use crate::shell::{Identity, Kind, Progress, Request, STOP, only};
use collected::Collected;
pub use lock::Lock;
pub use owner::{Leftovers, Owner};
pub use scope::ResumeScope;
pub use staged::StagedCommand;
use steps::Steps;
pub use waits::WaitGuard;

/// Collected records are removed this many at a time, and when the session ends.
const REMOVE_AT_ONCE: usize = 32;
/// A shell that takes longer than this to answer is busy, and cannot be asked to stop anything.
const BUSY: Duration = Duration::from_secs(1);

/// The use of a logged-in host. Clones share it, and calls may overlap: requests are pipelined
/// and served in order. If the link drops, the session logs in again by itself.
#[derive(Clone)]
pub struct Session {
    pub(crate) state: Arc<SessionState>,
    scope: Option<ResumeScope>,
}

pub(crate) struct SessionState {
    pub(crate) login: Arc<Login>,
    /// Where the login goes afterwards.
    pub(crate) idle: Arc<IdleLogins>,
    /// Names the lock that this session holds, for its processes' records.
    holder: Mutex<String>,
    waits: watch::Sender<Vec<String>>,
    owner: OnceLock<Owner>,
    /// The records of commands that succeeded in an earlier try.
    adoptable: Mutex<Vec<String>>,
    identity: OnceLock<Identity>,
    /// Processes that may still be running, even if nobody waits for them any more.
    running: Mutex<HashMap<String, watch::Receiver<Progress>>>,
    collected: Mutex<Collected>,
    /// A script that nobody waits for must have run by the end.
    has_unanswered: AtomicBool,
}

impl Session {
    pub(crate) fn new(login: Arc<Login>, idle: Arc<IdleLogins>) -> Self {
        let state = SessionState {
            login,
            holder: Mutex::default(),
            idle,
            waits: watch::Sender::default(),
            owner: OnceLock::new(),
            adoptable: Mutex::default(),
            identity: OnceLock::new(),
            running: Mutex::default(),
            collected: Mutex::default(),
            has_unanswered: AtomicBool::new(false),
        };
        Self { state: Arc::new(state), scope: None }
    }

    /// It arrives with the answer to the first request, and costs no round trip after that.
    pub async fn identity(&self) -> Result<&Identity, Error> {
        if let Some(identity) = self.state.identity.get() {
            return Ok(identity);
        }
        let (_, identity) = self.state.login.identified().await?;
        Ok(self.state.identity.get_or_init(|| identity))
    }

    /// Runs scripts that only read, all in one round trip, and again if the link drops.
    pub async fn ask(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        if scripts.is_empty() {
            return Ok(Vec::new());
        }
        self.state.login.ask(scripts).await
    }

    /// Runs scripts in order, in one round trip, and stops after the first that fails.
    ///
    /// If the link drops, it goes on from the last script that had begun to write. So each must
    /// be safe to run again, after being cut short or after finishing; those before it are not
    /// run again, and their replies may lack output. What may run only once is a [`Command`], or
    /// its [guard](Command::guard).
    pub async fn perform(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        let mut replies = Vec::new();
        self.perform_in_steps(scripts, None, |more| replies.extend(more)).await?;
        Ok(replies)
    }

    /// Like [`Self::perform`], but `report` gets the replies as each [step](Script::beginning_step)
    /// ends. Once `stop` is cancelled, no further step begins. Gives how many scripts come before
    /// the first step that was left out.
    pub async fn perform_in_steps(
        &self,
        scripts: &[Script],
        stop: Option<&CancellationToken>,
        mut report: impl FnMut(Vec<Reply>) + Send,
    ) -> Result<usize, Error> {
        if scripts.is_empty() {
            return Ok(0);
        }
        Box::pin(self.state.perform(Steps::new(scripts, &mut report), stop)).await
    }

    /// Has a script run in its turn, and waits for nothing. If the link drops, it may never run.
    pub fn send_and_forget(&self, script: Script) {
        self.state.login.send_and_forget(script);
    }

    /// Like [`Self::send_and_forget`], but the login is not closed before the script has run.
    pub fn send_before_closing(&self, script: Script) {
        self.state.has_unanswered.store(true, Ordering::Relaxed);
        self.send_and_forget(script);
    }

    /// Runs a command, at most once, and waits until its process exits. Other requests go on
    /// meanwhile. Dropping the future leaves the command running: see [`Session::abort`].
    pub async fn run(&self, command: &Command) -> Result<Output, Error> {
        self.run_followed(command, None).await
    }

    /// Like [`Session::run`], with a listener that receives the command's lines as it prints them.
    pub async fn run_followed(
        &self,
        command: &Command,
        listener: Option<Listener<'_>>,
    ) -> Result<Output, Error> {
        let state = &self.state;
        let _permit = match state.login.commands.try_acquire() {
            Ok(permit) => Ok(permit),
            Err(_) => {
                let limit = state.login.settings().per_host;
                let _wait =
                    self.begin_wait(format!("a place among its commands (--per-host {limit})"));
                state.login.commands.acquire().await
            }
        };
        let id = self.record_for(command)?;
        if self.scope().is_some() {
            // Whoever resumes it knows nothing of earlier records.
            state.collected.lock().remove(&state.login, 1);
        }
        let extended = state.with_environment(command);
        let mut process =
            DetachedProcess::new(&state.login, extended.as_ref().unwrap_or(command), id);
        process.may_have_run = self.scope().is_some_and(ResumeScope::is_resumed);
        state.note_running(&process);
        let holder = state.holder.lock().clone();
        let output = match listener {
            Some(listener) => Box::pin(process.run_followed(&holder, listener)).await?,
            None => Box::pin(process.run(&holder)).await?,
        };
        match self.scope() {
            Some(_) => state.note_ended(&process.id),
            None => state.forget(process.id),
        }
        Ok(output)
    }

    /// The id to run a command under. The host collects a command whose id it has a record of.
    fn record_for(&self, command: &Command) -> Result<String, Error> {
        let identity = command.identity(self.scope().is_some());
        match (self.state.adopt(&identity), self.scope()) {
            (Some(id), scope) => {
                scope.inspect(|scope| scope.keep(id.clone()));
                Ok(id)
            }
            (None, Some(scope)) => scope.id_for(command),
            (None, None) => Ok(record::name(&self.state.new_stem(), &identity) + "0"),
        }
    }

    /// Takes the host's lock, waiting up to `max_wait` for another run.
    ///
    /// `holder` tells others who has it, and `waiting` receives who has it now. If the lock is free
    /// this is one request, so it shares a round trip with any that is awaited together with it.
    pub async fn lock(
        &self,
        holder: &str,
        max_wait: Duration,
        waiting: impl FnMut(&str),
    ) -> Result<Lock, Error> {
        Lock::take(self.clone(), holder, max_wait, waiting).await
    }

    /// Ends the process groups of this session's commands and guards, and a check in progress.
    /// Call it after dropping the futures that wait for them.
    pub async fn abort(&self) -> Result<(), Error> {
        let login = &self.state.login;
        let running: Vec<_> = self.state.running.lock().clone().into_iter().collect();
        let reports: Vec<_> =
            running.iter().map(|(id, progress)| record::report(id, &progress.borrow())).collect();
        let report = Request::new(Kind::Probe, &reports)?;
        let shell = login.current();
        if timeout(BUSY, shell.send(report.clone())).await.is_err() {
            shell.close();
        }
        // The second look also finds the commands that had not told their process ids at the first.
        login.send_retrying(report).await?;

        let mut stop = Script::call(&STOP, "push_stop");
        for (_, progress) in &running {
            if let Progress { runner, pid: Some(pid), status: None, .. } = &*progress.borrow() {
                stop = stop.arg(runner).arg(pid.to_string());
            }
        }
        login.send_retrying(Request::new(Kind::Ask, &[stop])?).await?;
        running.into_iter().for_each(|(id, _)| self.state.forget(id));
        Ok(())
    }

    /// Tells the operator what holds up the work on this host.
    pub fn waiting(&self, what: String) {
        let login = &self.state.login;
        let host = login.destination.endpoint.id.clone();
        login.context.prompter.notice(Notice::Waiting { host, what });
    }

    /// How many times this login has waited for the host since it was made, signs of life aside.
    pub fn round_trips(&self) -> u64 {
        self.state.login.round_trips()
    }
}

impl SessionState {
    /// The processes that other controllers left under ids with these prefixes. They now count
    /// as this session's.
    async fn find_processes(&self, prefixes: &[String]) -> Result<Vec<DetachedProcess<'_>>, Error> {
        let listing = only(self.login.ask(&[record::list(prefixes)]).await?)?;
        let process = |id: &str| DetachedProcess::recorded(&self.login, id.to_owned());
        Ok(listing.text().lines().map(process).inspect(|it| self.note_running(it)).collect())
    }

    fn note_running(&self, process: &DetachedProcess) {
        self.running.lock().insert(process.id.clone(), process.progress.clone());
    }

    fn note_ended(&self, id: &str) {
        self.running.lock().remove(id);
        self.login.processes.remove(id);
    }

    /// Has a record removed from the host, in time.
    fn forget(&self, id: String) {
        self.note_ended(&id);
        let mut collected = self.collected.lock();
        collected.add(id);
        collected.remove(&self.login, REMOVE_AT_ONCE);
    }
}

impl Drop for SessionState {
    fn drop(&mut self) {
        self.running.lock().keys().for_each(|id| self.login.processes.remove(id));
        let collected = self.collected.get_mut().take_remaining();
        let cleanup = (!collected.is_empty()).then(|| record::remove(&collected));
        let cleanup = cleanup.or(self.has_unanswered.get_mut().then(|| Script::program("true")));
        self.idle.take_back(self.login.clone(), cleanup);
    }
}
