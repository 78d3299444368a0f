//! Orchestration: a state run on the controller, whose `salt.*` states are jobs of their own.

mod return_log;
mod step;
mod verdict;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use futures::FutureExt;
use futures::future::BoxFuture;
use push_inventory::RosterEntry;
use push_modules::{Host, Outcome, Step};
use push_transport::Session;
use sha2::{Digest, Sha256};
use tokio_util::task::TaskTracker;

use crate::context::Context;
use crate::{Brake, Error, Job, Task, Value};

/// An orchestration's only host. The records of its commands go with the controller's own data.
pub(crate) fn controller(job: &Job, state_dir: Option<PathBuf>) -> Result<RosterEntry, Error> {
    if job.target != "*" || job.shard.is_some() || !job.rollout.waves.is_empty() {
        let problem =
            "an orchestration takes no --target, --shard or --batch: its steps name their hosts";
        return Err(Error::Argument(problem.into()));
    }
    let folder = state_dir.and_then(|dir| std::path::absolute(dir.join("commands")).ok());
    let mut entry = RosterEntry::local("controller");
    entry.state_dir = folder.map(|folder| folder.display().to_string());
    Ok(entry)
}

/// The same for runs of one orchestration with the same arguments, which share pending triggers.
pub(crate) fn trigger_scope(job: &Job, controller: &push_modules::Host) -> String {
    let tree = controller.renderer().tree();
    let roots = tree.absolute_roots(job.saltenv.as_deref().unwrap_or("base"));
    let pillar = Value::from(job.pillar.clone()).to_string();
    let identity = serde_json::to_vec(&(&job.task, pillar, &job.pillarenv, roots));
    hex::encode(&Sha256::digest(identity.unwrap_or_default())[..12])
}

/// How a job stands in an orchestration. By default it is in none.
#[derive(Default)]
pub(crate) struct Part {
    /// Tells its checkpoints from those of other steps.
    pub(crate) name: String,
    nesting: usize,
    pub(crate) skips_locks: bool,
    /// The controller's shell, for a nested orchestration.
    pub(crate) session: Option<Session>,
}

pub(crate) struct Conductor {
    context: Weak<Context>,
    /// For the steps, and for the states on the controller.
    pub(crate) brake: Brake,
    steps: TaskTracker,
}

impl Conductor {
    pub(crate) fn install(context: &Arc<Context>) {
        if matches!(context.job.task, Task::Orchestrate(_)) {
            let conductor = context.conductor.get_or_init(|| {
                let (brake, steps) = (context.brake.child(), TaskTracker::new());
                Arc::new(Self { context: Arc::downgrade(context), brake, steps })
            });
            context.shared.set_conductor(conductor.clone());
        }
    }

    /// Ends the steps under way, and waits until their hosts have said what became of them.
    pub(crate) async fn abort(&self) {
        self.brake.abort();
        self.steps.close();
        self.steps.wait().await;
        // A parallel step's result reaches the run on its next turn.
        tokio::task::yield_now().await;
    }
}

impl push_modules::Conductor for Conductor {
    fn conduct<'a>(
        &'a self,
        step: &'a Step,
        controller: Host,
        is_dry_run: bool,
    ) -> BoxFuture<'a, Outcome> {
        let work = async move {
            let Some(context) = self.context.upgrade() else {
                return Outcome::failed("the job has ended");
            };
            let (parent, brake) = (&*context, &self.brake);
            let taken = step::Taken { step, parent, brake, controller, is_dry_run };
            taken.carry_out().await.unwrap_or_else(|error| Outcome::failed(error.to_string()))
        };
        self.steps.track_future(work).boxed()
    }
}
