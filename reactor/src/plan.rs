//! From an event to the jobs that its reaction files ask for.

use push_executor::{Job, JobId, Reaction, Value};
use push_store::{Origin, Part, PlannedJob};

use crate::Level;
use crate::worker::Worker;

/// `--lock-wait` takes no more.
const FOR_EVER: std::time::Duration = std::time::Duration::from_secs(1_000_000_000);

impl Worker {
    /// Empty if the files ask for nothing.
    pub(crate) async fn render(&self) -> Vec<Part> {
        let (claim, max_depth) = (&self.claim, self.config.max_depth);
        let files = match &claim.origin.file {
            Some(file) => vec![file.clone()],
            None => self.config.files_for(&claim.tag),
        };
        if files.is_empty() {
            self.say(Level::Warning, "no rule in master matches its tag");
            return Vec::new();
        }
        // Before rendering, since a template can send events too.
        if claim.depth >= max_depth {
            let reason = format!(
                "not started: its event ends a chain of {} reactions that caused each other (reactor_max_depth: {max_depth})",
                claim.depth
            );
            return vec![Part { origin: claim.origin.clone(), job: Err(reason) }];
        }
        let mut parts = Vec::new();
        for file in files {
            self.shared.board.say(claim.id, format!("rendering {file}"));
            match self.render_file(&file).await {
                Ok(reactions) => parts.extend(reactions.into_iter().map(|it| self.part(&file, it))),
                Err(reason) => {
                    let origin = Origin { file: Some(file), ..claim.origin.clone() };
                    parts.push(Part { origin, job: Err(reason) });
                }
            }
        }
        parts
    }

    async fn render_file(&self, file: &str) -> Result<Vec<Reaction>, String> {
        let claim = &self.claim;
        let data: Value = serde_json::from_str(&claim.data).map_err(|error| error.to_string())?;
        let rendered = self.fleet.render_reactions(file, &claim.tag, data).await;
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

    fn part(&self, file: &str, reaction: Reaction) -> Part {
        reaction.warnings.iter().for_each(|warning| self.say(Level::Warning, warning));
        let origin = Origin {
            file: Some(file.to_owned()),
            name: Some(reaction.id),
            function: Some(reaction.function),
        };
        let job = reaction.job.map_err(|error| error.to_string());
        Part { origin, job: job.and_then(|job| self.planned(job)) }
    }

    fn planned(&self, mut job: Job) -> Result<PlannedJob, String> {
        let (id, defaults) = (JobId::generate(), self.shared.defaults);
        job.id = Some(id.clone());
        job.resumable = true;
        job.depth = self.claim.depth + 1;
        job.timeout = defaults.timeout;
        job.lock_wait = defaults.lock_wait.unwrap_or(FOR_EVER);
        job.labels.insert("tag".into(), self.claim.tag.clone());
        let request = serde_json::to_string(&job).map_err(|error| error.to_string())?;
        Ok(PlannedJob { id: id.to_string(), request })
    }
}
