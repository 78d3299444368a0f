//! Running a stored job again.

use std::collections::HashSet;
use std::path::PathBuf;

use push_store::Location;

use super::stored::{Request, StoredSettings, decode};
use super::tally::Tally;
use super::{JobInfo, JobStatus, Jobs};
use crate::model::{Error, Job, JobId, REACTION_LABEL, RETRY_OF, Settings, Status, Verdict};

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
    /// Whether it is the dead job itself, to go on under its id.
    pub is_resumption: bool,
    /// The hosts to retry on which an earlier try has an unknown outcome.
    pub unknown: Vec<String>,
}

impl Jobs {
    /// A new job for the hosts that did not succeed, in this job or in another try of it, or
    /// `None` if there are none. If a resumable try is dead, it is what [`Jobs::to_resume`] gives.
    ///
    /// The new job's id follows from the tries so far, so of two retries at once only one starts.
    pub async fn to_retry(&self, id: &JobId) -> Result<Option<Rerun>, Error> {
        let (first, tries) = self.tries(id).await?;
        if let Some(running) = tries.iter().find(|info| info.status == JobStatus::Running) {
            return Err(Error::JobRunning(running.id.clone()));
        }
        if let Some(dead) = tries.iter().find(|it| it.status == JobStatus::Dead && it.job.resumable)
        {
            return self.to_resume_as(dead).await.map(Some);
        }
        let (mut hosts, mut succeeded, mut unknown) = (Vec::new(), HashSet::new(), HashSet::new());
        for info in &tries {
            for (host, verdict) in self.verdicts(&info.id).await? {
                if info.id == *id {
                    hosts.push(host.clone());
                }
                match verdict {
                    Some(Verdict::Succeeded | Verdict::Changed) => succeeded.insert(host),
                    None | Some(Verdict::Unfinished(Status::Unknown)) => unknown.insert(host),
                    Some(_) => false,
                };
            }
        }
        hosts.retain(|host| !succeeded.contains(host));
        if hosts.is_empty() {
            return Ok(None);
        }
        let unknown = hosts.iter().filter(|host| unknown.contains(*host)).cloned().collect();
        let mut rerun = Rerun { is_resumption: false, unknown, ..self.rerun(id, hosts).await? };
        let job = &mut rerun.job;
        job.earlier_tries.extend(tries.into_iter().map(|info| info.id));
        job.earlier_tries.sort_unstable();
        job.earlier_tries.dedup();
        let mut ids = (1..=u32::MAX).map(|number| first.of_retry(number));
        job.id = ids.find(|id| !job.earlier_tries.contains(id));
        job.labels.insert(RETRY_OF.into(), id.to_string());
        Ok(Some(rerun))
    }

    /// Makes `job` a retry of the jobs that this reaction has had, if it has had any.
    #[doc(hidden)]
    pub async fn link_to_reaction(&self, job: &mut Job, reaction: i64) -> Result<(), Error> {
        let ids = self.labelled(REACTION_LABEL, &reaction.to_string()).await?;
        job.earlier_tries = ids.into_iter().map(|info| info.id).collect();
        job.labels.extend(job.earlier_tries.last().map(|id| (RETRY_OF.into(), id.to_string())));
        Ok(())
    }

    /// The oldest first.
    async fn labelled(&self, label: &str, value: &str) -> Result<Vec<JobInfo>, Error> {
        let text = format!(r#""{label}":"{value}""#);
        let mut jobs = Vec::new();
        for id in self.ask(self.store().jobs_with_header_text(&text)).await? {
            jobs.extend(self.find(&id.try_into()?).await?);
        }
        jobs.retain(|info| info.job.labels.get(label).is_some_and(|found| found == value));
        Ok(jobs)
    }

    /// The id of the job that `id` is or retries, with all its tries that the store still has.
    async fn tries(&self, id: &JobId) -> Result<(JobId, Vec<JobInfo>), Error> {
        let (mut first, mut info) = (id.clone(), Some(self.get(id).await?));
        // Labels are the caller's to set, so they may form a circle.
        let mut seen = HashSet::from([id.clone()]);
        while let Some(parent) =
            info.as_ref().and_then(retried).filter(|id| seen.insert(id.clone()))
        {
            info = self.find(&parent).await?;
            first = parent;
        }
        let (mut tries, mut parents) = (Vec::from_iter(info), vec![first.clone()]);
        while let Some(parent) = parents.pop() {
            let mut retries = self.labelled(RETRY_OF, parent.as_str()).await?;
            retries.retain(|info| info.id != first);
            parents.extend(retries.iter().map(|info| info.id.clone()));
            tries.extend(retries);
        }
        Ok((first, tries))
    }

    async fn find(&self, id: &JobId) -> Result<Option<JobInfo>, Error> {
        match self.get(id).await {
            Err(Error::NoSuchJob(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A resumable job whose controller died, to go on under its id.
    pub async fn to_resume(&self, id: &JobId) -> Result<Rerun, Error> {
        self.to_resume_as(&self.get(id).await?).await
    }

    pub(crate) async fn to_resume_as(&self, info: &JobInfo) -> Result<Rerun, Error> {
        let id = info.id.clone();
        match info.status {
            JobStatus::Running => Err(Error::JobRunning(id)),
            JobStatus::Ended(_) => Err(Error::JobEnded(id)),
            JobStatus::Dead if !info.job.resumable => Err(Error::JobDead(id)),
            JobStatus::Dead => self.rerun(&id, self.hosts_of(&id).await?).await,
        }
    }

    /// The hosts that a job's target has meant.
    pub async fn hosts_of(&self, id: &JobId) -> Result<Vec<String>, Error> {
        Ok(self.verdicts(id).await?.into_iter().map(|(host, _)| host).collect())
    }

    async fn verdicts(&self, id: &JobId) -> Result<Vec<(String, Option<Verdict>)>, Error> {
        let mut tally = Tally::default();
        self.read_log(id, |entry| tally.note(&entry)).await?;
        Ok(tally.hosts().map(|(host, verdict)| (host.to_string(), verdict)).collect())
    }

    async fn rerun(&self, id: &JobId, hosts: Vec<String>) -> Result<Rerun, Error> {
        let request = self.ask(self.store().job_request(id.as_str())).await?;
        let request = request.ok_or_else(|| Error::JobEnded(id.clone()))?;
        let request = self.cipher().decrypt(id.as_str(), request)?;
        let Request { job, folder, settings } = decode(id, &request)?;
        let settings = self.with_this_store(settings);
        // The hosts are of the shard already, and the roster may have moved since.
        let job = Job { only: Some(hosts), shard: None, ..job };
        Ok(Rerun { job, settings, folder, is_resumption: true, unknown: Vec::new() })
    }

    pub(super) fn with_this_store(&self, settings: StoredSettings) -> Settings {
        let mut settings = settings.into_settings();
        settings.state_dir.clone_from(&self.cipher().state_dir);
        settings.store = Some(match &self.store().config().location {
            Location::Postgres(url) => url.expose().to_owned(),
            Location::Folder(_) => String::new(),
        });
        settings
    }
}

fn retried(info: &JobInfo) -> Option<JobId> {
    info.job.labels.get(RETRY_OF)?.parse().ok()
}
