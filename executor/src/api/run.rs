use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::model::event_queue::EventReceiver;
use crate::model::{Brake, Event, JobId, Report, Summary};
use crate::run::JobContext;

/// A job under way. Dropping this does not stop it: see [`Run::brake`].
pub struct Run {
    id: JobId,
    hosts: Vec<Arc<str>>,
    events: EventReceiver,
    brake: Brake,
    dispatcher: JoinHandle<Summary>,
}

/// Ends the job's events when dropped, so also if the job panics.
struct CloseOnDrop(Arc<JobContext>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.sink.close();
    }
}

impl Run {
    pub(super) fn spawn(
        id: JobId,
        hosts: Vec<Arc<str>>,
        context: Arc<JobContext>,
        events: EventReceiver,
        work: impl Future<Output = Summary> + Send + 'static,
    ) -> Self {
        let (brake, guard) = (context.brake.clone(), CloseOnDrop(context));
        let dispatcher = tokio::spawn(async move {
            let _guard = guard;
            work.await
        });
        Self { id, hosts, events, brake, dispatcher }
    }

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
