//! The job that undoes a stored one.

use std::collections::BTreeMap;

use super::stored::{Header, decode};
use super::{JobStatus, Jobs, Rerun};
use crate::model::{Error, Job, JobId, Outcome, Status, Task, Verdict};

impl Jobs {
    /// A job that undoes this one on the hosts that it may have changed, or `None` if there are none.
    pub async fn to_undo(&self, id: &JobId) -> Result<Option<Rerun>, Error> {
        let replay = self.show(id).await?;
        let (job, status) = (replay.info().job.clone(), replay.info().status);
        match job.task {
            _ if status == JobStatus::Running => return Err(Error::JobRunning(id.clone())),
            _ if job.test => return Ok(None),
            Task::Fetch { .. } => return Ok(None),
            Task::Run(_) => {
                return Err(Error::argument(format!(
                    "job {id} ran a command, which has no inverse"
                )));
            }
            _ => {}
        }
        let reports = replay.finish().await?.hosts;
        let hosts =
            reports.iter().filter_map(|it| Some((it.host.to_string(), has_changed(&it.outcome)?)));
        // An orchestration's only host is the controller.
        let hosts =
            (!matches!(job.task, Task::Orchestrate(_))).then(|| hosts.collect::<BTreeMap<_, _>>());
        if hosts.as_ref().is_some_and(BTreeMap::is_empty) {
            return Ok(None);
        }
        let row = self.ask(self.store().job(id.as_str())).await?;
        let Header { folder, settings, .. } =
            decode(id, &row.ok_or_else(|| Error::NoSuchJob(id.clone()))?.header)?;
        let (job, settings) =
            (Job::new(Task::Undo { job: id.clone(), hosts }), self.with_this_store(settings));
        Ok(Some(Rerun { job, settings, folder, is_resumption: false, unknown: Vec::new() }))
    }
}

/// Whether the host has reported a change. `None` if it cannot have had any.
fn has_changed(outcome: &Outcome) -> Option<bool> {
    use Status::{Busy, NotStarted, Unreachable};
    match outcome {
        Outcome::Refused(_)
        | Outcome::Unfinished { status: Busy | NotStarted | Unreachable, .. } => None,
        Outcome::Applied(_) if outcome.verdict() == Verdict::Succeeded => None,
        Outcome::Applied(states) | Outcome::Unfinished { states, .. } => {
            Some(states.iter().any(|state| {
                state.verdict() == Verdict::Changed && !state.function.starts_with("test.")
            }))
        }
        _ => Some(false),
    }
}
