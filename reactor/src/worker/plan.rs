//! From an event to the jobs that its reaction files ask for.

use std::time::Duration;

use push_executor::{Call, Job, JobId, PlainEvent, Reaction, Task};
use push_store::{PlannedJob, ReactionOrigin, ReactionPart};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::log::Level;
use crate::worker::Worker;

/// The most that `--lock-wait` takes.
const FOR_EVER: Duration = Duration::from_secs(1_000_000_000);

/// What the queue holds of a rendered reaction. Later releases must go on reading it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) job: Job,
    /// Why the job is only to be recorded, not run.
    pub(crate) refusal: Option<String>,
}

impl Worker {
    pub(crate) fn files(&self, tag: &str) -> Vec<String> {
        match &self.claim.origin.file {
            Some(file) => vec![file.clone()],
            None => self.config.files_for(tag),
        }
    }

    /// Empty if the files ask for nothing.
    pub(crate) async fn render(
        &self,
        files: Vec<String>,
        event: &PlainEvent,
    ) -> Result<Vec<ReactionPart>, Error> {
        let claim = &self.claim;
        let mut parts = Vec::new();
        for file in files {
            self.shared.waits.log(claim.id, format!("rendering {file}"));
            let rendered = self.render_file(&file, event).await;
            let whole = ReactionOrigin { file: Some(file), ..claim.origin.clone() };
            match rendered {
                Err(reason) => parts.push(self.part(whole, Err(reason))?),
                Ok(reactions) => {
                    for Reaction { id, function, mut job, warnings, .. } in reactions {
                        // Only a reaction that is retried has a name already.
                        if let (Ok(job), Some(_)) = (&mut job, &claim.origin.name) {
                            self.shared.jobs.link_to_reaction(job, claim.id).await?;
                        }
                        warnings.iter().for_each(|warning| self.log(Level::Warning, warning));
                        let origin = ReactionOrigin {
                            name: Some(id),
                            function: Some(function),
                            ..whole.clone()
                        };
                        parts.push(self.part(origin, job.map_err(|error| error.to_string()))?);
                    }
                }
            }
        }
        Ok(parts)
    }

    async fn render_file(&self, file: &str, event: &PlainEvent) -> Result<Vec<Reaction>, String> {
        let claim = &self.claim;
        let rendered = self.fleet.render_reactions(file, event).await;
        let mut reactions = rendered.map_err(|error| error.to_string())?;
        // A retry is of one reaction: the file's others have had their turn.
        if let Some(name) = &claim.origin.name {
            reactions.retain(|reaction| reaction.id == *name);
            if reactions.len() > 1 {
                reactions.retain(|it| Some(&it.function) == claim.origin.function.as_ref());
            }
            if reactions.is_empty() {
                return Err(format!("{file} no longer has '{name}' for this event"));
            }
        }
        Ok(reactions)
    }

    fn part(
        &self,
        origin: ReactionOrigin,
        job: Result<Job, String>,
    ) -> Result<ReactionPart, Error> {
        let (mut job, refusal) = match job {
            Ok(job) => (job, self.too_deep()),
            Err(reason) => (stand_in(&origin), Some(reason)),
        };
        let (id, defaults) = (JobId::generate(), self.shared.defaults);
        job.id = Some(id.clone());
        job.resumable = true;
        job.depth = self.claim.depth.saturating_add(1);
        job.timeout = defaults.timeout;
        job.lock_wait = defaults.lock_wait.unwrap_or(FOR_EVER);
        job.labels.insert("tag".into(), self.claim.shown_tag.clone());
        let has_secrets = !job.secrets.is_empty();
        let request = serde_json::to_string(&Request { job, refusal });
        let mut request =
            request.map_err(|error| push_executor::Error::Argument(error.to_string()))?;
        if has_secrets {
            request = self.shared.jobs.cipher().encrypt(id.as_str(), request)?;
        }
        Ok(ReactionPart { origin, job: PlannedJob { id: id.to_string(), request } })
    }

    fn too_deep(&self) -> Option<String> {
        let (depth, most) = (self.claim.depth, self.config.max_depth);
        (depth >= most).then(|| {
            format!(
                "it follows {depth} reactions that caused each other (reactor_max_depth: {most})"
            )
        })
    }
}

/// Stands in the list of jobs for a reaction that did not render to one.
fn stand_in(origin: &ReactionOrigin) -> Job {
    let function = origin.function.clone().or_else(|| origin.file.clone()).unwrap_or_default();
    let mut job = Job::new(Task::Call { function, call: Call::default() });
    job.target = "controller".into();
    job
}
