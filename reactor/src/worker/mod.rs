//! One reaction, from its claim to its ending.

mod plan;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{
    Event, Exit, Fleet, Job, JobId, JobStatus, PlainEvent, REACTION_LABEL, ReactorConfig, Run,
};
use push_store::{Claim, Ending, PlannedJob};

use self::plan::Request;
use crate::error::Error;
use crate::log::Level;
use crate::shared::Shared;
use crate::verdict::{failure_message, some_of};

const LOOK_AT_ANOTHERS_JOB_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Worker {
    pub(crate) shared: Arc<Shared>,
    /// With the roster as it was when the reaction was claimed.
    pub(crate) fleet: Fleet,
    pub(crate) config: Arc<ReactorConfig>,
    pub(crate) claim: Claim,
}

impl Worker {
    pub(crate) async fn work(mut self) {
        if let Err(error) = self.see_through().await {
            self.log(Level::Warning, format!("will be taken up again: {error}"));
        }
    }

    pub(crate) fn log(&self, level: Level, message: impl Display) {
        let Claim { id, shown_tag, origin, .. } = &self.claim;
        let comma = if origin.file.is_some() { ", " } else { "" };
        self.shared.log(level, format!("reaction {id} ({shown_tag}{comma}{origin}): {message}"));
    }

    async fn see_through(&mut self) -> Result<(), Error> {
        let planned = match self.claim.job.take() {
            Some(planned) => Some(planned),
            None => self.plan().await?,
        };
        self.claim.data = String::new();
        let Some(planned) = planned else { return Ok(()) };
        let Some(ending) = self.run(&planned).await? else { return Ok(()) };
        self.end(ending).await
    }

    async fn end(&self, ending: Ending) -> Result<(), Error> {
        if self.shared.store().end_reaction(self.claim.id, ending.clone()).await? {
            match ending {
                Ending::Failed(reason) => {
                    self.log(Level::Error, format!("failed: {reason}"));
                }
                _ => self.log(Level::Info, "done"),
            }
        }
        Ok(())
    }

    /// Gives the job that is this worker's to run, if there is one.
    async fn plan(&mut self) -> Result<Option<PlannedJob>, Error> {
        let (tag, data) = (self.claim.tag.clone(), std::mem::take(&mut self.claim.data));
        let event = match PlainEvent::read(self.shared.jobs.cipher(), tag, data) {
            Ok(event) => event,
            Err(error) => return self.end(Ending::Failed(error.to_string())).await.map(|()| None),
        };
        let files = self.files(&event.tag);
        if files.is_empty() && !self.config.has_rule_for(&event.tag) {
            // Its sender was told that it is queued, and the rule may be missing only for a moment.
            self.end(Ending::Failed("no rule in master matches its tag".into())).await?;
            return Ok(None);
        }
        let (store, parts) = (self.shared.store(), self.render(files, &event).await?);
        let Some(own) = parts.first().cloned() else {
            store.end_reaction(self.claim.id, Ending::Ignored).await?;
            return Ok(None);
        };
        self.claim.origin = own.origin;
        Ok(store.plan_reaction(self.claim.id, parts).await?.then_some(own.job))
    }

    /// Starts the job, resumes it or finds it ended. Gives `None` if its end is not in the store.
    async fn run(&self, planned: &PlannedJob) -> Result<Option<Ending>, Error> {
        use push_executor::Error::{JobEnded, JobRunning, Store};

        let id: JobId = planned.id.parse()?;
        let request = self.shared.jobs.cipher().decrypt(&planned.id, planned.request.clone());
        let request = request.map_err(|error| error.to_string());
        let request = request.and_then(|it| serde_json::from_str(&it).map_err(|it| it.to_string()));
        let Request { mut job, refusal } = match request {
            Ok(request) => request,
            Err(error) => {
                return Ok(Some(Ending::Failed(format!("its job cannot be read: {error}"))));
            }
        };
        job.labels.insert(REACTION_LABEL.into(), self.claim.id.to_string());
        if let Some(reason) = refusal {
            return self.refuse(job, reason).await;
        }
        loop {
            match self.fleet.submit(job.clone()).await {
                Ok(run) => break self.follow(run).await,
                Err(JobEnded(_)) => break,
                Err(JobRunning(_)) => {
                    self.shared
                        .waits
                        .log(self.claim.id, "its job, which another controller runs".into());
                    tokio::time::sleep(LOOK_AT_ANOTHERS_JOB_EVERY).await;
                }
                Err(fault @ Store { .. }) => return Err(fault.into()),
                Err(refusal) => return self.refuse(job, refusal.to_string()).await,
            }
        }
        self.ending(&id, &job).await
    }

    async fn refuse(&self, job: Job, reason: String) -> Result<Option<Ending>, Error> {
        self.fleet.refuse(job, &reason).await?;
        Ok(Some(Ending::Failed(reason)))
    }

    async fn follow(&self, mut run: Run) {
        self.log(Level::Info, format!("running as job {}", run.id()));
        while let Some(event) = run.next().await {
            match event {
                Event::Warning(warning) => self.log(Level::Warning, warning),
                event => self.shared.waits.note(self.claim.id, &event),
            }
        }
        run.finish().await;
    }

    /// By the store, which alone knows if another controller took the job over.
    async fn ending(&self, id: &JobId, job: &Job) -> Result<Option<Ending>, Error> {
        let jobs = &self.shared.jobs;
        let exit = match jobs.get(id).await?.status {
            JobStatus::Ended(Exit::Success) => return Ok(Some(Ending::Done)),
            JobStatus::Ended(exit) => exit,
            _ => return Ok(None),
        };
        let (mut replay, mut complaints) = (jobs.show(id).await?, Vec::new());
        while let Some(event) = replay.next().await? {
            if let Event::Finished(report) = event {
                complaints.extend(failure_message(&report));
            }
        }
        Ok(Some(Ending::Failed(match exit {
            _ if !complaints.is_empty() => some_of(complaints.into_iter()),
            Exit::Interrupted => "its job was killed".into(),
            _ => push_executor::Error::NoMatch(job.target.clone()).to_string(),
        })))
    }
}
