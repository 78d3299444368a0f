//! What callers can do with the record of jobs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use push_compiler::MasterConfig;
use push_store::{JobRow, Store};

use super::claim::{Claim, Claims};
use super::stored::{LogRecord, decode};
use super::{Cipher, JobInfo, JobStatus, LazyStore, Replay};
use crate::model::{Brake, Error, JobId, Report, Settings};

pub(super) const CONTROLLER_DIED: &str =
    "the job's controller died before it had a result for this host";
const PRUNING_INTERVAL: Duration = Duration::from_secs(60);
/// Time for a controller whose connection to PostgreSQL broke to make a new one.
const SECOND_LOOK: Duration = Duration::from_millis(500);

/// The jobs in a store, whichever process ran them. Cheap to clone.
#[derive(Clone)]
pub struct Jobs(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) store: Store,
    cipher: Cipher,
    pub(super) claims: Claims,
    pruned: Mutex<Option<Instant>>,
}

impl Jobs {
    /// Opens the store that a fleet with these settings uses. It needs no roster.
    pub async fn open(settings: &Settings) -> Result<Self, Error> {
        let mut master = MasterConfig::default();
        if let Some(folder) = &settings.config_dir {
            // A mistyped folder must not lead to another store.
            folder.read_dir().map_err(|error| Error::file(folder, error))?;
            master = MasterConfig::load(folder)?;
        }
        LazyStore::new(settings, &mut master.opts)?.jobs().await.cloned()
    }

    pub(super) fn new(store: Store, cipher: Cipher) -> Self {
        Self(Arc::new(Shared {
            store,
            cipher,
            claims: Claims::default(),
            pruned: Mutex::default(),
        }))
    }

    /// For push's own crates. Not a stable interface.
    #[doc(hidden)]
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// For push's own crates. Not a stable interface.
    #[doc(hidden)]
    pub fn cipher(&self) -> &Cipher {
        &self.0.cipher
    }

    /// Up to `limit` jobs, the newest first.
    pub async fn list(&self, limit: usize) -> Result<Vec<JobInfo>, Error> {
        let rows = self.ask(self.store().jobs(limit.try_into().unwrap_or(i64::MAX))).await?;
        let mut lives = HashMap::new();
        let mut jobs = Vec::new();
        for row in rows {
            jobs.extend(self.judge(row, &mut lives).await?);
        }
        Ok(jobs)
    }

    /// One job, without its results.
    pub async fn get(&self, id: &JobId) -> Result<JobInfo, Error> {
        let missing = || Error::NoSuchJob(id.clone());
        let row = self.ask(self.store().job(id.as_str())).await?.ok_or_else(missing)?;
        self.judge(row, &mut HashMap::new()).await?.ok_or_else(missing)
    }

    /// What a job has come to so far. One that has not ended never counts as a success.
    pub async fn show(&self, id: &JobId) -> Result<Replay, Error> {
        Replay::open(self, id, false).await
    }

    /// A job's results as its hosts finish, until it ends or its controller dies.
    pub async fn follow(&self, id: &JobId) -> Result<Replay, Error> {
        Replay::open(self, id, true).await
    }

    /// Waits until a job ends or its controller dies. Only the job's own limits apply.
    pub async fn wait(&self, id: &JobId) -> Result<Report, Error> {
        self.follow(id).await?.finish().await
    }

    /// `None` if it was pruned meanwhile.
    async fn judge(
        &self,
        mut row: JobRow,
        lives: &mut HashMap<String, bool>,
    ) -> Result<Option<JobInfo>, Error> {
        while let (None, Some(controller)) = (row.ended, &row.controller) {
            if !lives.contains_key(controller) {
                lives
                    .insert(controller.clone(), self.ask(self.store().is_alive(controller)).await?);
            }
            if lives[controller] {
                return JobInfo::read(row, true).map(Some);
            }
            // It may have ended the job and left in good order since the row was read.
            match self.ask(self.store().job(&row.id)).await? {
                Some(fresh) if fresh == row => break,
                Some(fresh) => row = fresh,
                None => return Ok(None),
            }
        }
        JobInfo::read(row, false).map(Some)
    }

    /// For one who waits on a running job.
    pub(super) async fn get_again(&self, running: &JobInfo) -> Result<JobInfo, Error> {
        match self.get(&running.id).await {
            Ok(info) if info.status != JobStatus::Dead => Ok(info),
            _ if self.store().is_postgres() => {
                tokio::time::sleep(SECOND_LOOK).await;
                self.get(&running.id).await
            }
            other => other,
        }
    }

    /// Makes a job that was seen dead this controller's. From then on the former's writes fail.
    pub(crate) async fn take_over(&self, dead: &JobInfo, brake: &Brake) -> Result<Claim, Error> {
        let mut claim = Claim::new(self, &dead.id, brake).await?;
        let (from, to) = (dead.controller.as_deref(), Some(claim.controller.as_str()));
        claim.is_open = self.ask(self.store().hand_over_job(dead.id.as_str(), from, to)).await?;
        match claim.is_open {
            true => Ok(claim),
            false => Err(Error::JobRunning(dead.id.clone())),
        }
    }

    /// Gives the position of the last entry.
    pub(crate) async fn read_log(
        &self,
        id: &JobId,
        mut take: impl FnMut(LogRecord),
    ) -> Result<i64, Error> {
        let mut position = 0;
        loop {
            let page = self.ask(self.store().job_log(id.as_str(), position, true)).await?;
            let Some(last) = page.last() else { return Ok(position) };
            position = last.position;
            page.iter().try_for_each(|stored| decode(id, &stored.body).map(&mut take))?;
        }
    }

    pub(crate) fn prune(&self) {
        let mut pruned = self.0.pruned.lock();
        if pruned.is_none_or(|time| time.elapsed() > PRUNING_INTERVAL) {
            *pruned = Some(Instant::now());
            // What it fails to delete, a later job's pruning does.
            tokio::spawn(self.store().prune_jobs());
        }
    }

    pub(crate) async fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, push_store::Error>>,
    ) -> Result<T, Error> {
        request.await.map_err(|error| self.failure(error))
    }

    pub(super) fn failure(&self, error: push_store::Error) -> Error {
        Error::store(&self.store().config().location)(error)
    }
}
