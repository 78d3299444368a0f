use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use push_compiler::{Renderer, Tree};
use push_inventory::{RosterEntry, Target};
use push_modules::{Registry, Shared};
use push_value::Value;
use tokio_util::sync::CancellationToken;

use crate::event_queue::{self, EventReceiver, EventSender};
use crate::events::{Bus, Outbox};
use crate::fleet::Parts;
use crate::jobs::Recording;
use crate::mine::Mine;
use crate::orchestration::{Conductor, Part};
use crate::secrets::Secrets;
use crate::{Brake, Event, Job};

/// What the hosts of one job have in common.
pub(crate) struct Context {
    pub(crate) fleet: Arc<Parts>,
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
    pub(crate) recording: Recording,
    pub(crate) outbox: Outbox,
    pub(crate) bus: OnceLock<Arc<Bus>>,
    pub(crate) part: Part,
    /// Only in an orchestration.
    pub(crate) conductor: OnceLock<Arc<Conductor>>,
    tree: Arc<Tree>,
    events: EventSender,
    warnings: Mutex<HashSet<String>>,
}

impl Context {
    pub(crate) fn new(
        fleet: Arc<Parts>,
        job: Job,
        target: Target,
        tree: Arc<Tree>,
    ) -> (Self, EventReceiver) {
        let (events, receiver) = event_queue::channel();
        let context = Self {
            registry: Arc::new(Registry::new(tree.clone())),
            shared: Arc::new(Shared::new(job.lock_wait)),
            secrets: Secrets::new(&fleet, &job, &tree),
            fleet,
            job,
            target,
            brake: Brake::new(),
            budget_spent: CancellationToken::new(),
            holder: holder(),
            recording: Recording::default(),
            outbox: Outbox::default(),
            bus: OnceLock::new(),
            part: Part::default(),
            conductor: OnceLock::new(),
            tree,
            events,
            warnings: Mutex::default(),
        };
        (context, receiver)
    }

    /// Makes it a step of `parent`.
    pub(crate) fn within(self, parent: &Self, part: Part, brake: Brake) -> Self {
        parent.secrets.attend(&self.fleet, &self.job, &self.tree);
        Self {
            part,
            brake,
            recording: parent.recording.for_step(),
            outbox: parent.outbox.for_step(),
            secrets: parent.secrets.clone(),
            holder: parent.holder.clone(),
            ..self
        }
    }

    /// Readies it for visits to hosts.
    pub(crate) fn launch(self) -> Arc<Self> {
        self.secrets.start_survey();
        self.fleet.warnings.iter().for_each(|warning| self.warn(warning));
        let context = Arc::new(self);
        Mine::install(&context);
        Bus::install(&context);
        Conductor::install(&context);
        context
    }

    pub(crate) fn renderer(&self, entry: &RosterEntry) -> Renderer {
        let mut opts = self.fleet.layout.master.opts.clone();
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
    }

    /// As in Salt, `test: True` in an entry's `minion_opts` or in `master` also makes one.
    pub(crate) fn is_dry_run(&self, entry: &RosterEntry) -> bool {
        let configured = entry.options.get("test").or(self.fleet.layout.master.opts.get("test"));
        self.job.test || configured.is_some_and(Value::is_truthy)
    }

    /// The job's id, as Salt's events name it.
    pub(crate) fn jid(&self) -> String {
        self.job.id.as_ref().map(ToString::to_string).unwrap_or_default()
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn emit(&self, event: Event) {
        let plain = self.fleet.show_secrets.then(|| event.clone());
        let redacted = self.secrets.event(event);
        self.recording.note(&redacted);
        self.outbox.note(&redacted);
        self.events.send(plain.unwrap_or(redacted));
    }

    pub(crate) fn warn(&self, warning: impl ToString) {
        let warning = warning.to_string();
        if self.warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
            self.emit(Event::Warning(warning));
        }
    }

    pub(crate) fn pass_on_tree_warnings(&self) {
        self.tree.take_warnings().into_iter().for_each(|warning| self.warn(warning));
    }
}

pub(crate) fn holder() -> String {
    let user = std::env::var("USER").map_or_else(|_| String::new(), |user| user + "@");
    user + &push_store::process_name()
}
