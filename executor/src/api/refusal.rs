//! A record for a job that never started.

use std::sync::Arc;

use push_compiler::{Diagnostic, Place};
use push_store::{Durability, NewJob};

use super::Fleet;
use crate::history::{Claim, Header, LogRecord, Tally, encode, outline};
use crate::model::{Brake, Error, HostReport, Job, JobId, Outcome};
use crate::run::holder;

const HOST: &str = "controller";

impl Fleet {
    /// Records a job as refused on the controller. It cannot be retried. Safe to repeat for an id.
    #[doc(hidden)]
    pub async fn refuse(&self, job: Job, reason: &str) -> Result<(), Error> {
        let id = job.id.clone().unwrap_or_else(JobId::generate);
        let secrets = self.0.secrets(&job, &self.0.layout.tree(self.0.layout.cached_git()));
        let problem = Diagnostic::new(Place::new("not started", 0), secrets.text(reason));
        let report = HostReport::without_run(HOST.into(), Outcome::Refused(vec![problem]));
        let entries = [LogRecord::Hosts(vec![HOST.into()]), LogRecord::Finished(report)];
        let mut tally = Tally::default();
        entries.iter().for_each(|entry| tally.note(entry));

        let jobs = self.jobs().await?;
        let mut claim = Claim::new(&jobs, &id, &Brake::new()).await?;
        let job = Job { resumable: false, ..outline(&job, &|text| secrets.text(text)) };
        let mut end = claim.update(&mut 0, entries.into_iter(), Some(&tally.summary(&job)))?;
        end.end.iter_mut().for_each(|end| end.may_be_retried = false);
        let new = NewJob {
            id: id.to_string(),
            header: encode(&id, &Header::bare(job, 1, holder()))?,
            request: String::new(),
            controller: claim.controller.clone(),
            started: push_store::now(),
            keep: self.0.store.keep,
            log: std::mem::take(&mut end.entries),
        };
        if jobs.ask(jobs.store().begin_job(new, Durability::Kill)).await? {
            jobs.ask(jobs.store().append_to_job(Arc::new(end), Durability::Kill)).await?;
        }
        claim.is_open = false;
        Ok(())
    }
}
