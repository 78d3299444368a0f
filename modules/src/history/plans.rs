//! Which saved plans have been applied to a host.

use push_transport::Script;

use super::program::{Builder, Program};
use crate::host::Host;
use crate::host::record::HISTORY;
use crate::result::{Error, StateReturn};

/// How far a plan has got on a host, and in which job.
pub enum PlanStatus {
    Begun(String),
    Applied(String),
}

impl PlanStatus {
    /// `None` for a plan that no job has begun here.
    pub async fn read(host: &Host, plan: &str) -> Result<Option<Self>, Error> {
        let line = host
            .perform(&[Script::call(&HISTORY, "history_find_plan").arg(plan).read_only()])
            .await?;
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => None,
            [_, "applied", job] => Some(Self::Applied(job.to_owned())),
            [.., job] => Some(Self::Begun(job.to_owned())),
        })
    }

    pub async fn write(&self, host: &Host, plan: &str) -> Result<(), Error> {
        let line = match self {
            Self::Begun(job) => format!("{plan} begun {job}"),
            Self::Applied(job) => format!("{plan} applied {job}"),
        };
        host.perform(&[Script::call(&HISTORY, "history_note_plan").arg(line)]).await.map(drop)
    }
}

impl Program {
    /// For a plan that `job` has applied.
    pub fn applied_already(job: &str) -> Self {
        let (mut builder, comment) =
            (Builder::new("the plan", &[]), format!("job {job} has applied this plan already"));
        builder.report("the plan", "plan.applied", StateReturn::unchanged(&comment));
        builder.notices.push(comment);
        builder.finish()
    }
}
