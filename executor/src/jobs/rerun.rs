//! Running a stored job again.

use std::path::PathBuf;

use push_store::Location;

use super::stored::{Request, decode};
use super::tally::Tally;
use super::{JobInfo, JobStatus, Jobs};
use crate::{Error, Job, JobId, Settings, Verdict};

/// A stored job, ready for [`Fleet::submit`](crate::Fleet::submit).
#[derive(Clone)]
#[non_exhaustive]
pub struct Rerun {
    /// With its pillar overrides and its limits.
    pub job: Job,
    /// Those of the fleet that ran it, for a caller that has none of its own.
    pub settings: Settings,
    /// The working folder that it ran in, where relative paths start.
    pub folder: PathBuf,
}

impl Jobs {
    /// A new job for the hosts that did not succeed, or `None` if there are none.
    /// For a resumable job whose controller died, it is what [`Jobs::to_resume`] gives.
    pub async fn to_retry(&self, id: &JobId) -> Result<Option<Rerun>, Error> {
        let info = self.get(id).await?;
        match info.status {
            JobStatus::Running => return Err(Error::JobRunning(info.id)),
            JobStatus::Dead if info.job.resumable => {
                return self.to_resume_as(&info).await.map(Some);
            }
            _ => {}
        }
        let hosts =
            self.hosts(id, |verdict| verdict.is_none_or(|it| it > Verdict::Changed)).await?;
        if hosts.is_empty() {
            return Ok(None);
        }
        let mut rerun = self.rerun(id, hosts).await?;
        rerun.job.id = None;
        rerun.job.labels.insert("retry_of".into(), id.to_string());
        Ok(Some(rerun))
    }

    /// A resumable job whose controller died, to go on under its id.
    pub async fn to_resume(&self, id: &JobId) -> Result<Rerun, Error> {
        self.to_resume_as(&self.get(id).await?).await
    }

    pub(super) async fn to_resume_as(&self, info: &JobInfo) -> Result<Rerun, Error> {
        let id = info.id.clone();
        match info.status {
            JobStatus::Running => Err(Error::JobRunning(id)),
            JobStatus::Ended(_) => Err(Error::JobEnded(id)),
            JobStatus::Dead if !info.job.resumable => Err(Error::JobDead(id)),
            JobStatus::Dead => self.rerun(&id, self.hosts(&id, |_| true).await?).await,
        }
    }

    async fn hosts(
        &self,
        id: &JobId,
        is_wanted: impl Fn(Option<Verdict>) -> bool,
    ) -> Result<Vec<String>, Error> {
        let mut tally = Tally::default();
        self.read_log(id, |entry| tally.note(&entry)).await?;
        let wanted = tally.hosts().filter(|(_, verdict)| is_wanted(*verdict));
        Ok(wanted.map(|(host, _)| host.to_string()).collect())
    }

    async fn rerun(&self, id: &JobId, hosts: Vec<String>) -> Result<Rerun, Error> {
        let request = self.ask(self.store().job_request(id.as_str())).await?;
        let request = request.ok_or_else(|| Error::JobEnded(id.clone()))?;
        let Request { job, folder, settings } = decode(id, &self.unseal(id, request)?)?;
        let mut settings = settings.into_settings();
        settings.state_dir.clone_from(&self.0.state_dir);
        settings.store = Some(match &self.store().config().location {
            Location::Postgres(url) => url.expose().to_owned(),
            Location::Folder(_) => String::new(),
        });
        // The hosts are of the shard already, and the roster may have moved since.
        Ok(Rerun { job: Job { only: Some(hosts), shard: None, ..job }, settings, folder })
    }
}
