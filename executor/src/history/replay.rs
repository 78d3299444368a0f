//! A job's events, from the store.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use push_modules::Registry;
use tokio::time::sleep;

use super::jobs::CONTROLLER_DIED;
use super::stored::{LogRecord, decode};
use super::tally::Tally;
use super::{JobInfo, JobStatus, Jobs};
use crate::model::{Error, Event, Exit, JobId, Report, Status, Summary};

const POLL: Duration = Duration::from_millis(50);

/// A job as the store has it, told as a [`Run`](crate::Run) tells it.
///
/// Every host gets its [`Event::Finished`]: as [`Status::Unknown`] if the job has not ended and the
/// store has no report. Of the other events, only warnings and [`Event::NotTargeted`] are kept.
pub struct Replay {
    jobs: Jobs,
    info: JobInfo,
    hosts: Vec<Arc<str>>,
    waits: bool,
    position: i64,
    tally: Tally,
    ready: VecDeque<Event>,
    is_over: bool,
}

impl Replay {
    pub(super) async fn open(jobs: &Jobs, id: &JobId, waits: bool) -> Result<Self, Error> {
        let mut replay = Self {
            jobs: jobs.clone(),
            info: jobs.get(id).await?,
            hosts: Vec::new(),
            waits,
            position: 0,
            tally: Tally::default(),
            ready: VecDeque::new(),
            is_over: false,
        };
        replay.read_page().await?;
        Ok(replay)
    }

    /// As it was last seen, which for [`Jobs::follow`] is how it ended once the events have.
    pub fn info(&self) -> &JobInfo {
        &self.info
    }

    /// The hosts that the target may mean, in roster order.
    pub fn hosts(&self) -> &[Arc<str>] {
        &self.hosts
    }

    /// The next event, or `None` at the end. Cancel safe.
    pub async fn next(&mut self) -> Result<Option<Event>, Error> {
        // The status is always older than the page, so that no entry before the end is missed.
        while self.ready.is_empty() && !self.is_over {
            if self.read_page().await? {
                continue;
            }
            if self.waits && self.info.status == JobStatus::Running {
                sleep(POLL).await;
                self.info = self.jobs.get_again(&self.info).await?;
            } else {
                self.conclude();
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Reads to the end. The report leaves out what [`Replay::next`] has already handed over.
    pub async fn finish(mut self) -> Result<Report, Error> {
        let mut report = Report::default();
        while let Some(event) = self.next().await? {
            report.note(event);
        }
        report.summary = Summary {
            interrupted: self.info.status == JobStatus::Ended(Exit::Interrupted),
            is_partial: !matches!(self.info.status, JobStatus::Ended(_)),
            is_void: self.info.status == JobStatus::Ended(Exit::Refused),
            is_recorded: self.info.status != JobStatus::Running,
            ..self.tally.summary(&self.info.job)
        };
        if report.summary.is_worth_retrying() {
            let rerun = self.jobs.to_retry(&self.info.id).await.ok().flatten();
            report.summary.is_final =
                rerun.is_none_or(|rerun| rerun.job.is_invalid_call(&Registry::built_in()));
        }
        Ok(report)
    }

    /// False if there was nothing new.
    async fn read_page(&mut self) -> Result<bool, Error> {
        let id = &self.info.id;
        let page =
            self.jobs.ask(self.jobs.store().job_log(id.as_str(), self.position, false)).await?;
        for stored in &page {
            let entry = decode(id, &stored.body)?;
            self.position = stored.position;
            self.tally.note(&entry);
            match entry {
                LogRecord::Hosts(hosts) => self.hosts = hosts,
                LogRecord::Warning(warning) => self.ready.push_back(Event::Warning(warning)),
                LogRecord::NotTargeted(host) => self.ready.push_back(Event::NotTargeted { host }),
                LogRecord::Finished(report) => self.ready.push_back(Event::Finished(report)),
                LogRecord::States { .. } | LogRecord::Checkpoint { .. } => {}
            }
        }
        Ok(!page.is_empty())
    }

    fn conclude(&mut self) {
        let reason = match self.info.status {
            JobStatus::Running => "the job is still running, and has no result for it yet",
            JobStatus::Dead => CONTROLLER_DIED,
            JobStatus::Ended(_) => "the job was pruned while it was being read",
        };
        let reports = self.tally.give_up(Status::Unknown, reason);
        self.ready.extend(reports.into_iter().map(Event::Finished));
        self.is_over = true;
    }
}
