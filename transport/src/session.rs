use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::scope::command_digest;
use crate::job::{self, Job, Listener, Progress};
use crate::login::{Login, STOP};
use crate::pool::Lender;
use crate::shell::{Kind, Request};
use crate::{
    Command, ResumeScope, Error, Identity, Lock, Notice, Output, Owner, Reply, Script, locked,
};

/// Collected records are removed this many at a time, and when the session ends.
const TIDY_EVERY: usize = 32;
/// A shell that takes longer than this to answer is busy, and cannot be asked to stop anything.
const BUSY: Duration = Duration::from_secs(1);

/// The use of a logged-in host. Clones share it, and calls may overlap: requests are pipelined
/// and served in order. If the link drops, the session logs in again by itself.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Lease>, pub(crate) Option<ResumeScope>);

pub(crate) struct Lease {
    pub(crate) login: Arc<Login>,
    /// Names the lock that this session holds, for its jobs' records.
    pub(crate) holder: Mutex<String>,
    pub(crate) lender: Arc<Lender>,
    pub(crate) waits: watch::Sender<Vec<String>>,
    pub(crate) owner: OnceLock<Owner>,
    /// The records of commands that succeeded in an earlier try.
    pub(crate) adoptable: Mutex<Vec<String>>,
    identity: OnceLock<Identity>,
    /// Jobs that may still be running, even if nobody waits for them any more.
    running: Mutex<HashMap<String, watch::Receiver<Progress>>>,
    collected: Mutex<Vec<String>>,
}

impl Session {
    pub(crate) fn new(login: Arc<Login>, lender: Arc<Lender>) -> Self {
        let lease = Lease {
            login,
            holder: Mutex::default(),
            lender,
            waits: watch::Sender::default(),
            owner: OnceLock::new(),
            adoptable: Mutex::default(),
            identity: OnceLock::new(),
            running: Mutex::default(),
            collected: Mutex::default(),
        };
        Self(Arc::new(lease), None)
    }

    /// It arrives with the answer to the first request, and costs no round trip after that.
    pub async fn identity(&self) -> Result<&Identity, Error> {
        if let Some(identity) = self.0.identity.get() {
            return Ok(identity);
        }
        let (_, identity) = self.0.login.greeted().await?;
        Ok(self.0.identity.get_or_init(|| identity))
    }

    /// Runs scripts that only read, all in one round trip, and again if the link drops.
    pub async fn ask(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        if scripts.is_empty() {
            return Ok(Vec::new());
        }
        let request = Request::new(Kind::Ask, scripts)?;
        self.0.login.count(&request);
        self.0.login.repeat(request).await
    }

    /// Runs scripts in order, in one round trip, and stops after the first that fails.
    ///
    /// If the link drops, it goes on from the last script that had begun to write. So each must
    /// be safe to run again, after being cut short or after finishing; those before it are not
    /// run again, and their replies have no output. What may run only once is a [`Command`].
    pub async fn perform(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        if scripts.is_empty() {
            return Ok(Vec::new());
        }
        Box::pin(self.0.perform(scripts)).await
    }

    /// Runs a command, at most once, and waits until its process exits. Other requests go on
    /// meanwhile. Dropping the future leaves the command running: see [`Session::abort`].
    pub async fn run(&self, command: &Command) -> Result<Output, Error> {
        self.run_followed(command, None).await
    }

    /// Like [`Session::run`], with a listener that hears the command's lines as it prints them.
    pub async fn run_followed(
        &self,
        command: &Command,
        listener: Option<Listener<'_>>,
    ) -> Result<Output, Error> {
        let lease = &self.0;
        let _place = match lease.login.commands.try_acquire() {
            Ok(place) => Ok(place),
            Err(_) => {
                let limit = lease.login.settings().per_host;
                let _wait = self.begin_wait(format!("a place among its commands (--per-host {limit})"));
                lease.login.commands.acquire().await
            }
        };
        let id = self.record_for(command)?;
        if self.scope().is_some() {
            // Whoever resumes it knows nothing of earlier records.
            lease.tidy_at(1);
        }
        let extended = lease.with_environment(command);
        let mut job = Job::new(&lease.login, extended.as_ref().unwrap_or(command), id);
        job.may_have_run = self.scope().is_some_and(ResumeScope::is_resumed);
        lease.note_running(&job);
        let holder = locked(&lease.holder).clone();
        let output = match listener {
            Some(listener) => Box::pin(job.run_followed(&holder, listener)).await?,
            None => Box::pin(job.run(&holder)).await?,
        };
        match self.scope() {
            Some(_) => lease.note_ended(&job.id),
            None => lease.forget(job.id),
        }
        Ok(output)
    }

    /// The id to run a command under. The host collects a command whose id it has a record of.
    fn record_for(&self, command: &Command) -> Result<String, Error> {
        let identity = command.identity(self.scope().is_some());
        match (self.0.adopt(&identity), self.scope()) {
            (Some(id), scope) => {
                scope.inspect(|scope| scope.keep(id.clone()));
                Ok(id)
            }
            (None, Some(scope)) => scope.id_for(command),
            (None, None) => {
                let stem = self.0.new_stem();
                Ok(format!("{stem}{}0", command_digest(&stem, &identity)))
            }
        }
    }

    /// Takes the host's lock, waiting up to `patience` for another run.
    ///
    /// `holder` tells others who has it, and `waiting` hears who has it now. If the lock is free
    /// this is one request, so it shares a round trip with any that is awaited together with it.
    pub async fn lock(
        &self,
        holder: &str,
        patience: Duration,
        waiting: impl FnMut(&str),
    ) -> Result<Lock, Error> {
        Lock::take(self.clone(), holder, patience, waiting).await
    }

    /// Ends the process groups of this session's commands, and a check that is in progress.
    /// Call it after dropping the futures that wait for them.
    pub async fn abort(&self) -> Result<(), Error> {
        let login = &self.0.login;
        let running: Vec<_> = locked(&self.0.running).clone().into_iter().collect();
        let recalls: Vec<_> =
            running.iter().map(|(id, progress)| job::recall(id, &progress.borrow())).collect();
        let recall = Request::new(Kind::Probe, &recalls)?;
        let shell = login.current();
        if timeout(BUSY, shell.send(recall.clone())).await.is_err() {
            shell.hang_up();
        }
        // The second look also finds the commands that had not told their process ids at the first.
        login.repeat(recall).await?;

        let mut stop = Script::call(&STOP, "push_stop");
        for (_, progress) in &running {
            if let Progress { runner, pid: Some(pid), status: None, .. } = &*progress.borrow() {
                stop = stop.arg(runner).arg(pid.to_string());
            }
        }
        login.repeat(Request::new(Kind::Ask, &[stop])?).await?;
        running.into_iter().for_each(|(id, _)| self.0.forget(id));
        Ok(())
    }

    /// Tells the operator what holds up the work on this host.
    pub fn waiting(&self, what: String) {
        let login = &self.0.login;
        let host = login.destination.endpoint.id.clone();
        login.context.desk.notice(Notice::Waiting { host, what });
    }

    /// How many times this login has waited for the host since it was made, signs of life aside.
    pub fn round_trips(&self) -> u64 {
        self.0.login.round_trips()
    }
}

impl Lease {
    pub(crate) fn note_running(&self, job: &Job) {
        locked(&self.running).insert(job.id.clone(), job.progress.clone());
    }

    pub(crate) fn note_ended(&self, id: &str) {
        locked(&self.running).remove(id);
        self.login.jobs.remove(id);
    }

    /// Has a record removed from the host, in time.
    pub(crate) fn forget(&self, id: String) {
        self.note_ended(&id);
        locked(&self.collected).push(id);
        self.tidy_at(TIDY_EVERY);
    }

    /// Removes the forgotten records, if there are at least so many.
    fn tidy_at(&self, count: usize) {
        let mut collected = locked(&self.collected);
        if collected.len() >= count {
            self.login.tell(job::tidy(&std::mem::take(&mut *collected)));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        locked(&self.running).keys().for_each(|id| self.login.jobs.remove(id));
        let collected = locked(&self.collected);
        let tidy = (!collected.is_empty()).then(|| job::tidy(&collected));
        self.lender.take_back(self.login.clone(), tidy);
    }
}
