//! Writes a job's log as it goes, a batch at a time.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use push_store::{Durability, JobDescription, JobUpdate};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::claim::{Claim, RETRY_PAUSE};
use super::recording::Message;
use super::stored::LogRecord;
use super::tally::Tally;
use crate::model::{Brake, Error, StateResult, Summary, Warn};

/// How long an entry waits for others to share its commit.
const LINGER: Duration = Duration::from_millis(25);
/// How long a state's result waits for its host's report, which makes storing it needless.
const STATE_LINGER: Duration = Duration::from_millis(250);
const ENTRIES_PER_WRITE: usize = 256;
const BYTES_PER_WRITE: usize = 4 << 20;
const QUIET_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Recorder {
    pub(crate) messages: mpsc::UnboundedReceiver<Message>,
    pub(crate) tally: Tally,
    /// Of the last entry.
    pub(crate) position: i64,
    /// The job must not go on without its record, so an outage is waited out.
    pub(crate) is_required: bool,
    pub(crate) brake: Brake,
}

/// Another controller has the job now.
pub(crate) struct TakenOver;

#[derive(Default)]
struct Batch {
    entries: Vec<LogRecord>,
    weight: usize,
    states: HashMap<Arc<str>, Vec<Arc<StateResult>>>,
    waiting: Vec<oneshot::Sender<Result<(), String>>>,
    description: Option<JobDescription>,
    end: Option<Summary>,
}

impl Recorder {
    /// Runs until the job's end, and tells whether all is stored. After a failure, it only answers
    /// with the reason.
    pub(crate) async fn run(
        &mut self,
        warn: Warn<'_>,
        claim: Result<Claim, Error>,
    ) -> Result<bool, TakenOver> {
        let report = |error: Error| {
            warn(format!("this job is not fully recorded: {error}"));
            error.to_string()
        };
        let mut claim = claim.map_err(|error| {
            warn(format!("this job is not recorded: {error}"));
            error.to_string()
        });
        loop {
            let mut batch = self.gather().await;
            if let Ok(held) = &mut claim {
                match self.write(warn, held, &mut batch).await {
                    Ok(true) => held.is_open = batch.end.is_none(),
                    Ok(false) => return Err(TakenOver),
                    Err(error) => claim = Err(report(error)),
                }
            }
            for waiter in batch.waiting {
                let _ = waiter.send(claim.as_ref().map(drop).map_err(String::clone));
            }
            if batch.end.is_some() {
                return Ok(claim.is_ok());
            }
        }
    }

    async fn gather(&mut self) -> Batch {
        let mut batch = Batch::default();
        let mut due: Option<Instant> = None;
        while batch.entries.len() < ENTRIES_PER_WRITE
            && batch.weight < BYTES_PER_WRITE
            && batch.end.is_none()
        {
            let note = match due {
                None => self.messages.recv().await,
                Some(_) if !batch.waiting.is_empty() => self.messages.try_recv().ok(),
                Some(due) => timeout_at(due, self.messages.recv()).await.ok().flatten(),
            };
            let Some(note) = note else { break };
            let linger = if let Message::LogRecord(LogRecord::States { .. }) = note {
                STATE_LINGER
            } else {
                LINGER
            };
            due = due.into_iter().chain([Instant::now() + linger]).min();
            match note {
                Message::LogRecord(entry) => self.add(entry, &mut batch),
                Message::Description(description) => batch.description = Some(description),
                Message::Sync(waiter) => batch.waiting.push(waiter),
                Message::End(summary) => batch.end = Some(summary),
            }
        }
        batch
    }

    fn add(&mut self, entry: LogRecord, batch: &mut Batch) {
        if matches!(&entry, LogRecord::Finished(report) if self.tally.has_finished(&report.host)) {
            return;
        }
        self.tally.note(&entry);
        match entry {
            LogRecord::States { host, states } => {
                batch.states.entry(host).or_default().extend(states)
            }
            entry => {
                if let LogRecord::Finished(report) = &entry {
                    batch.states.remove(&report.host);
                }
                batch.weight += entry.weight();
                batch.entries.push(entry);
            }
        }
    }

    /// False if the job is no longer this controller's.
    async fn write(
        &mut self,
        warn: Warn<'_>,
        claim: &Claim,
        batch: &mut Batch,
    ) -> Result<bool, Error> {
        let states = batch.states.drain().map(|(host, states)| LogRecord::States { host, states });
        let entries = states.chain(batch.entries.drain(..));
        let update = claim.update(&mut self.position, entries, batch.end.as_ref())?;
        let update = Arc::new(JobUpdate { description: batch.description.take(), ..update });
        let must_last = !batch.waiting.is_empty() || (self.is_required && batch.end.is_some());
        let durability = if must_last { Durability::PowerCut } else { Durability::Kill };
        loop {
            let write = claim.jobs.store().append_to_job(update.clone(), durability);
            match warn_if_slow(warn, write).await {
                Err(error) if self.waits_out(&error) => {
                    warn(format!("waiting for {}", claim.jobs.failure(error)));
                    sleep(RETRY_PAUSE).await;
                }
                written => return written.map_err(|error| claim.jobs.failure(error)),
            }
        }
    }

    fn waits_out(&self, error: &push_store::Error) -> bool {
        let is_outage = error.is_transient() || matches!(error, push_store::Error::TimedOut(_));
        is_outage && self.is_required && !self.brake.aborted.is_cancelled()
    }

    /// Takes in what was told and not yet looked at.
    pub(crate) fn catch_up(&mut self) {
        while let Ok(note) = self.messages.try_recv() {
            if let Message::LogRecord(entry) = note {
                self.tally.note(&entry);
            }
        }
    }
}

/// Says so if the store is slow.
pub(crate) async fn warn_if_slow<T>(warn: Warn<'_>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(done) = timeout(QUIET_WAIT, &mut work).await {
        return done;
    }
    warn("the job store is slow to answer; PUSH_STORE_TIMEOUT limits the wait for it".into());
    work.await
}
