use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use push_compiler::{Renderer, Tree};
use push_inventory::{RosterEntry, Target};
use push_modules::{Registry, Shared};
use push_transport::Session;
use push_value::Value;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::pillar_secrets::KnownPillars;
use super::planning::PlanDraft;
use super::sink::EventSink;
use crate::bus::Outbox;
use crate::config::{Checkout, FleetConfig, OpenPlan, PreparedJob};
use crate::history::Recording;
use crate::model::event_queue::EventReceiver;
use crate::model::{Brake, Job, Task};
use crate::secrets::Secrets;

/// What the hosts of one job have in common.
pub(crate) struct JobContext {
    pub(crate) fleet: Arc<FleetConfig>,
    pub(crate) job: Job,
    pub(crate) target: Target,
    pub(crate) shared: Arc<Shared>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) brake: Brake,
    /// Turns away the hosts that are still in the pool's queue.
    pub(crate) budget_spent: CancellationToken,
    /// How this job introduces itself to another that finds a host locked.
    pub(crate) holder: String,
    pub(crate) secrets: Secrets,
    pub(crate) pillars: KnownPillars,
    pub(crate) sink: EventSink,
    pub(crate) step: StepScope,
    /// Only in an orchestration.
    pub(crate) steps: Option<RunningSteps>,
    /// The one that it applies.
    pub(crate) plan: Option<OpenPlan>,
    /// The one that it saves.
    pub(crate) draft: Mutex<PlanDraft>,
    /// Some host has a log of the job that this one undoes.
    pub(crate) has_found_log: AtomicBool,
    checkout: OnceCell<Checkout>,
    tree: Arc<Tree>,
}

/// How a job stands in an orchestration. By default it is in none.
#[derive(Default)]
pub(crate) struct StepScope {
    /// Tells its checkpoints from those of other steps.
    pub(crate) name: String,
    /// How many orchestrations lie above it.
    pub(crate) nesting: usize,
    pub(crate) skips_locks: bool,
    /// The controller's shell, for a nested orchestration.
    pub(crate) session: Option<Session>,
}

pub(crate) struct RunningSteps {
    /// For the steps, and for the states on the controller.
    pub(crate) brake: Brake,
    pub(crate) tracker: TaskTracker,
}

impl RunningSteps {
    /// Ends the steps under way, and waits until their hosts have said what became of them.
    pub(super) async fn abort(&self) {
        self.brake.abort();
        self.tracker.close();
        self.tracker.wait().await;
        // A parallel step's result reaches the run on its next poll.
        tokio::task::yield_now().await;
    }
}

impl JobContext {
    pub(crate) fn new(
        prepared: PreparedJob,
        brake: Brake,
        recording: Recording,
        outbox: Outbox,
    ) -> (Self, EventReceiver) {
        let secrets = prepared.fleet.secrets(&prepared.job, &prepared.tree);
        Self::with_secrets(prepared, brake, recording, outbox, secrets)
    }

    /// For a step of this orchestration, with which it shares its record and its secrets.
    pub(crate) fn for_step(&self, prepared: PreparedJob, step: StepScope) -> (Self, EventReceiver) {
        self.secrets.collect_from_job(&prepared.job, &prepared.tree, prepared.fleet.passwords());
        let (recording, outbox) = (self.sink.recording.for_step(), self.sink.outbox.for_step());
        let (brake, secrets) = (self.states_brake().child(), self.secrets.clone());
        let (context, events) = Self::with_secrets(prepared, brake, recording, outbox, secrets);
        (Self { step, holder: self.holder.clone(), ..context }, events)
    }

    fn with_secrets(
        prepared: PreparedJob,
        brake: Brake,
        recording: Recording,
        outbox: Outbox,
        secrets: Secrets,
    ) -> (Self, EventReceiver) {
        let PreparedJob { fleet, job, target, tree, plan } = prepared;
        plan.iter().for_each(|plan| secrets.learn(&plan.payload.secrets));
        let (sink, events) = EventSink::new(recording, outbox, secrets.clone(), fleet.show_secrets);
        let steps = matches!(job.task, Task::Orchestrate(_))
            .then(|| RunningSteps { brake: brake.child(), tracker: TaskTracker::new() });
        let context = Self {
            registry: Arc::new(Registry::new(tree.clone())),
            shared: Arc::new(Shared::new(job.lock_wait)),
            budget_spent: CancellationToken::new(),
            holder: holder(),
            step: StepScope::default(),
            fleet,
            job,
            target,
            brake,
            secrets,
            pillars: KnownPillars::default(),
            sink,
            steps,
            plan,
            draft: Mutex::default(),
            has_found_log: AtomicBool::new(false),
            checkout: OnceCell::new(),
            tree,
        };
        (context, events)
    }

    /// Once it is pulled, no further state or step starts.
    pub(crate) fn states_brake(&self) -> &Brake {
        self.steps.as_ref().map_or(&self.brake, |steps| &steps.brake)
    }

    pub(crate) fn renderer(&self, entry: &RosterEntry) -> Renderer {
        let saved = self.plan.as_ref().map(|plan| &plan.payload.opts);
        let mut opts = saved.unwrap_or(&self.fleet.layout.master.opts).clone();
        opts.extend(entry.options.clone());
        opts.set("test", self.is_dry_run(entry));
        for (key, environment) in
            [("saltenv", &self.job.saltenv), ("pillarenv", &self.job.pillarenv)]
        {
            if let Some(environment) = environment {
                opts.set(key, environment);
            }
        }
        Renderer::new(self.tree.clone(), self.registry.clone(), &entry.id, opts)
            .with_minion_opts(entry.options.clone())
    }

    /// As in Salt, `test: True` in an entry's `minion_opts` or in `master` also makes one.
    pub(crate) fn is_dry_run(&self, entry: &RosterEntry) -> bool {
        let configured = entry.options.get("test").or(self.fleet.layout.master.opts.get("test"));
        self.job.test || configured.is_some_and(Value::is_truthy)
    }

    /// A plan brings the commit that it was made from.
    pub(crate) async fn checkout(&self) -> &Checkout {
        let read = || async {
            let roots = self.tree.absolute_roots(self.job.saltenv.as_deref().unwrap_or("base"));
            let (root, fleet) =
                (PathBuf::from(roots.first().map_or(".", |it| it)), self.fleet.clone());
            let read = tokio::task::spawn_blocking(move || {
                Checkout::read(&root, &fleet.layout.master.opts)
            });
            let mut checkout = read.await.unwrap_or_default();
            if let Some(OpenPlan { review, .. }) = &self.plan {
                checkout.provenance.commit.clone_from(&review.provenance.commit);
                checkout.provenance.dirty = review.provenance.dirty;
            }
            checkout
        };
        self.checkout.get_or_init(read).await
    }

    /// Whether reading the pillar's files does not tell all its values.
    pub(crate) fn has_computed_pillar(&self) -> bool {
        let master = &self.fleet.layout.master;
        master.is_on("ext_pillar")
            || master.is_on("decrypt_pillar")
            || self.secrets.has_computed_files()
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn pass_on_tree_warnings(&self) {
        self.tree.take_warnings().into_iter().for_each(|warning| self.sink.warn(warning));
    }
}

pub(crate) fn holder() -> String {
    let user = std::env::var("USER").map_or_else(|_| String::new(), |user| user + "@");
    user + &push_store::process_name()
}
