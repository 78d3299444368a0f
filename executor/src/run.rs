use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::event_queue::EventReceiver;
use crate::{Brake, Event, HostReport, JobId, Summary};

/// A job under way. Dropping this does not stop it: see [`Run::brake`].
pub struct Run {
    pub(crate) id: JobId,
    pub(crate) hosts: Vec<Arc<str>>,
    pub(crate) events: EventReceiver,
    pub(crate) brake: Brake,
    pub(crate) dispatcher: JoinHandle<Summary>,
}

/// All that came of a job.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// In the order they finished.
    pub hosts: Vec<HostReport>,
    /// Each once.
    pub warnings: Vec<String>,
    /// Of all the hosts, also those that are not in `hosts`.
    pub summary: Summary,
}

impl Report {
    pub(crate) fn note(&mut self, event: Event) {
        match event {
            Event::Finished(report) => self.hosts.push(report),
            Event::Warning(warning) => self.warnings.push(warning),
            _ => {}
        }
    }
}

impl Run {
    /// Its name in the store, once [`Event::Recorded`] has come.
    pub fn id(&self) -> &JobId {
        &self.id
    }

    /// The hosts that the target may mean, in roster order.
    pub fn hosts(&self) -> &[Arc<str>] {
        &self.hosts
    }

    /// For stopping the job, from any task.
    pub fn brake(&self) -> Brake {
        self.brake.clone()
    }

    /// The next event, or `None` once the job is over. Cancel safe.
    ///
    /// The job does not wait for this call. Past 32 MiB, its events wait in a temporary file.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Waits for the end. The report leaves out what [`Run::next`] has already handed over, so a
    /// caller that follows the events need not hold the results of a whole fleet.
    pub async fn finish(mut self) -> Report {
        let mut report = Report::default();
        while let Some(event) = self.next().await {
            report.note(event);
        }
        report.summary = match self.dispatcher.await {
            Ok(summary) => summary,
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        };
        report.summary.is_partial |= self.events.has_lost_events();
        report
    }
}
