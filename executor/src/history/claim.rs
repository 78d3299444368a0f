//! The jobs that this process runs, and the word from `kill` that reaches them through the store.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use push_store::{JobEnd, JobUpdate, LogEntry};
use tokio::time::sleep;

use super::jobs::Shared;
use super::{Jobs, LogRecord, encode};
use crate::model::{Brake, Error, Exit, JobId, Summary, Verdict};

const KILL_POLL: Duration = Duration::from_millis(250);
pub(crate) const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Claims(Mutex<Running>);

#[derive(Default)]
struct Running {
    brakes: HashMap<String, Brake>,
    is_watched: bool,
}

impl Claims {
    fn lock(&self) -> MutexGuard<'_, Running> {
        self.0.lock()
    }
}

/// This process's hold on one job.
pub(crate) struct Claim {
    pub(crate) jobs: Jobs,
    pub(crate) id: JobId,
    pub(crate) controller: String,
    /// The store may say that this controller is running the job.
    pub(crate) is_open: bool,
}

impl Claim {
    pub(crate) async fn new(jobs: &Jobs, id: &JobId, brake: &Brake) -> Result<Self, Error> {
        let controller = jobs.ask(jobs.store().controller()).await?.to_owned();
        let mut running = jobs.0.claims.lock();
        if running.brakes.contains_key(id.as_str()) {
            return Err(Error::JobRunning(id.clone()));
        }
        running.brakes.insert(id.to_string(), brake.clone());
        if !std::mem::replace(&mut running.is_watched, true) {
            tokio::spawn(watch_for_kills(Arc::downgrade(&jobs.0), controller.clone()));
        }
        Ok(Self { jobs: jobs.clone(), id: id.clone(), controller, is_open: true })
    }

    pub(crate) fn update(
        &self,
        position: &mut i64,
        entries: impl Iterator<Item = LogRecord>,
        end: Option<&Summary>,
    ) -> Result<JobUpdate, Error> {
        let entries = entries.map(|entry| {
            *position += 1;
            Ok(LogEntry {
                position: *position,
                kind: entry.kind(),
                body: encode(&self.id, &entry)?,
            })
        });
        let end = end.map(|summary| JobEnd {
            exit_status: summary.exit() as i64,
            may_be_retried: summary.exit() == Exit::Interrupted
                || summary.groups().any(|(verdict, _)| verdict > Verdict::Changed),
        });
        let (job, controller) = (self.id.to_string(), self.controller.clone());
        let entries = entries.collect::<Result<_, Error>>()?;
        Ok(JobUpdate { job, controller, entries, description: None, end })
    }
}

impl Drop for Claim {
    /// A job whose end was not recorded must not show as running for as long as this process lives.
    fn drop(&mut self) {
        let (jobs, id, controller) = (self.jobs.clone(), self.id.clone(), self.controller.clone());
        let release =
            |jobs: &Jobs, id: &JobId| drop(jobs.0.claims.lock().brakes.remove(id.as_str()));
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if self.is_open => drop(runtime.spawn(async move {
                while jobs
                    .store()
                    .hand_over_job(id.as_str(), Some(&controller), None)
                    .await
                    .is_err()
                {
                    sleep(RETRY_PAUSE).await;
                }
                release(&jobs, &id);
            })),
            _ => release(&jobs, &id),
        }
    }
}

/// One query serves all of the process's jobs.
async fn watch_for_kills(shared: Weak<Shared>, controller: String) {
    loop {
        sleep(KILL_POLL).await;
        let Some(shared) = shared.upgrade() else { return };
        // A store that fails is told of by the jobs that write to it.
        let doomed = shared.store.jobs_to_kill(&controller).await.unwrap_or_default();
        let mut running = shared.claims.lock();
        doomed.iter().filter_map(|id| running.brakes.get(id)).for_each(Brake::abort);
        if running.brakes.is_empty() {
            running.is_watched = false;
            return;
        }
    }
}
