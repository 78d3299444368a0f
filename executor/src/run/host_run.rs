//! One host's way through a job, from its turn in the queue to its report, within the job's limits.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use push_modules::Controller;
use push_transport::{Admitted, Failure, Leftovers, Lock, Owner, Session};

use super::JobContext;
use crate::config::Candidate;
use crate::history::Journal;
use crate::model::{
    DEPTH_VARIABLE, Event, HostReport, JobId, Outcome, Stage, StateResult, Status, Task,
};

/// How long a host gets to confirm that its commands were ended.
const ABORT_TIMEOUT: Duration = Duration::from_secs(5);

/// Why a host's run ends before its task does.
pub(crate) enum EarlyExit {
    NotTargeted,
    Refused(Vec<push_compiler::Diagnostic>),
    Unfinished(Status, String),
}

pub(crate) struct HostRun<'a> {
    pub(crate) context: &'a JobContext,
    pub(crate) controller: &'a Arc<dyn Controller>,
    pub(crate) host: &'a Candidate,
    /// Held until the host's run is over, and so while its commands are being ended.
    pub(crate) lock: OnceLock<Lock>,
    /// Set once its grains have been read.
    pub(crate) opened: OnceLock<push_modules::Host>,
    /// Only in a real run of a job that can be resumed.
    pub(crate) journal: Option<Journal<'a>>,
    session: OnceLock<Session>,
    states: Mutex<Vec<Arc<StateResult>>>,
}

impl<'a> HostRun<'a> {
    pub(crate) fn new(
        context: &'a JobContext,
        controller: &'a Arc<dyn Controller>,
        host: &'a Candidate,
    ) -> Self {
        Self {
            context,
            controller,
            host,
            lock: OnceLock::new(),
            opened: OnceLock::new(),
            journal: (context.job.resumable && !context.is_dry_run(&host.entry)).then(|| {
                Journal::new(
                    &context.sink.recording,
                    &context.secrets,
                    &context.step.name,
                    &host.id,
                )
            }),
            session: OnceLock::new(),
            states: Mutex::default(),
        }
    }

    /// Gives `None` if the target turns out not to mean this host.
    pub(crate) async fn run(mut self, task: &Task) -> Option<HostReport> {
        self.journal.take_if(|_| matches!(task, Task::List));
        if let Some(outcome) = self.journal.as_ref().and_then(Journal::outcome) {
            return Some(HostReport::without_run(self.host.id.clone(), outcome));
        }
        let mut started = Instant::now();
        let result = async {
            if matches!(task, Task::List) && self.host.is_targeted {
                return Ok(Outcome::Listed);
            }
            let admitted = self.unless_stopped(self.reporting_queue(self.queue())).await?;
            started = Instant::now();
            // Boxed, so that a host in the queue takes next to no memory.
            self.within_limits(Box::pin(self.log_in_and_perform(admitted, task))).await
        };
        let result = result.await;
        self.remember_grains();
        self.pass_on_template_warnings();
        let outcome = result.map_or_else(|exit| self.outcome_of(exit), Some)?;
        if let Some(journal) = &self.journal {
            Box::pin(journal.close(self.session.get(), &outcome)).await;
        }
        let round_trips = self.session.get().map_or(0, Session::round_trips);
        Some(HostReport {
            host: self.host.id.clone(),
            outcome,
            started: SystemTime::now() - started.elapsed(),
            duration: started.elapsed(),
            round_trips,
        })
    }

    fn outcome_of(&self, exit: EarlyExit) -> Option<Outcome> {
        match exit {
            EarlyExit::Refused(problems) => Some(Outcome::Refused(problems)),
            EarlyExit::Unfinished(mut status, error) => {
                // Only a host on which nothing ran may be skipped as unreachable.
                let has_past = self.journal.as_ref().is_some_and(Journal::has_past);
                if status == Status::Unreachable && (self.opened.get().is_some() || has_past) {
                    status = Status::Unknown;
                }
                Some(Outcome::Unfinished { status, error, states: self.take_states() })
            }
            EarlyExit::NotTargeted => {
                self.context.pillars.add(&self.host.id);
                self.context.sink.emit(Event::NotTargeted { host: self.host.id.clone() });
                None
            }
        }
    }

    pub(crate) fn is_controller(&self) -> bool {
        self.context.steps.is_some()
    }

    fn remember_grains(&self) {
        if let (Some(store), Some(host)) = (&self.context.fleet.grains_cache, self.opened.get())
            && !self.is_controller()
            && let Err(error) = (store.save(&self.host.entry, host, &self.context.secrets))
                .and_then(|()| {
                    store.save_hints(
                        &self.host.entry,
                        &self.context.job.task,
                        host,
                        &self.context.secrets,
                    )
                })
        {
            let (folder, cause) = (store.folder().display(), error.kind());
            self.context
                .sink
                .warn(format!("cannot keep grains for `push check` in {folder}: {cause}"));
        }
    }

    fn pass_on_template_warnings(&self) {
        let warnings = self.opened.get().map(|host| host.renderer().take_warnings());
        warnings.into_iter().flatten().for_each(|warning| self.context.sink.warn(warning));
    }

    async fn queue(&self) -> Result<Admitted, EarlyExit> {
        let (pool, endpoint) = (&self.context.fleet.connections.pool, &self.host.endpoint);
        if let Some(outer) = &self.context.step.session {
            return Ok(Admitted::sharing(outer));
        } else if self.is_controller() {
            return Ok(pool.admit_dedicated(endpoint).await?);
        }
        let admitted = pool.admit(endpoint);
        match self.context.budget_spent.run_until_cancelled(admitted).await {
            Some(admitted) => Ok(admitted?),
            None => Err(EarlyExit::Unfinished(Status::NotStarted, BUDGET_SPENT.into())),
        }
    }

    async fn log_in_and_perform(
        &self,
        admitted: Admitted,
        task: &Task,
    ) -> Result<Outcome, EarlyExit> {
        self.enter(Stage::Connecting);
        let session = self.unless_stopped(async { Ok(admitted.session().await?) }).await?;
        let session = self.session.get_or_init(|| session);
        session.set_owner(self.owner());
        self.unless_stopped(self.await_earlier_tries(session, task)).await?;
        if let Some(journal) = self.journal.as_ref().filter(|journal| journal.has_past()) {
            self.enter(Stage::Working("what an earlier controller began".into()));
            journal.resume(session).await?;
        }
        let result = tokio::select! {
            biased;
            never = self.report_waits(session) => match never {},
            result = self.perform(session, task) => result,
        };
        // A host that was lost is not waited for again.
        if !matches!(result, Err(EarlyExit::Unfinished(Status::Unknown | Status::Unreachable, _))) {
            self.clear_scratch().await;
        }
        result
    }

    async fn clear_scratch(&self) {
        if let Some(host) = self.opened.get() {
            host.clear_scratch().await;
        }
    }

    fn owner(&self) -> Owner {
        let job = &self.context.job;
        let depth = (job.depth > 0).then(|| (DEPTH_VARIABLE, job.depth.to_string()));
        let name = job.id.as_ref().map(|id| self.owner_name(id)).unwrap_or_default();
        Owner { name, environment: Vec::from_iter(depth) }
    }

    /// Records on hosts are named after this, so later releases must spell it alike.
    fn owner_name(&self, job: &JobId) -> String {
        format!("{job} {}", self.host.id)
    }

    /// A retry never starts a command beside its running copy.
    async fn await_earlier_tries(&self, session: &Session, task: &Task) -> Result<(), EarlyExit> {
        let earlier = &self.context.job.earlier_tries;
        let then = match task {
            _ if earlier.is_empty() => return Ok(()),
            _ if task.is_query() => return Ok(()),
            Task::Run(_) | Task::Call { .. } if self.context.step.name.is_empty() => {
                Leftovers::Adopt
            }
            // The states and steps before the command run again, and may outdate its result.
            _ => Leftovers::Discard,
        };
        self.enter(Stage::Working("what an earlier try began".into()));
        let owners: Vec<_> = earlier.iter().map(|id| self.owner_name(id)).collect();
        Ok(session.await_leftovers(&owners, then).await?)
    }

    async fn within_limits(
        &self,
        mut work: impl Future<Output = Result<Outcome, EarlyExit>> + Unpin,
    ) -> Result<Outcome, EarlyExit> {
        let timeout = self.context.job.timeout.unwrap_or(Duration::MAX);
        let (status, cause) = tokio::select! {
            biased;
            result = &mut work => return result,
            () = self.context.brake.aborted.cancelled() => (Status::Interrupted, "interrupted".to_owned()),
            () = tokio::time::sleep(timeout) => (Status::TimedOut, format!("not finished after {timeout:?} (--timeout)")),
        };
        if let Some(steps) = &self.context.steps {
            tokio::select! {
                biased;
                result = &mut work => if let Ok(Outcome::Applied(states)) = result {
                    *self.states.lock() = states;
                },
                () = steps.abort() => {}
            }
        }
        drop(work);
        let Some(session) = self.session.get() else {
            return Err(EarlyExit::Unfinished(status, format!("{cause}, while logging in")));
        };
        let commands = match tokio::time::timeout(ABORT_TIMEOUT, session.abort()).await {
            Ok(Ok(())) => {
                let _ = tokio::time::timeout(ABORT_TIMEOUT, self.clear_scratch()).await;
                "what was running has been ended"
            }
            _ => "the host did not confirm that its commands have ended",
        };
        Err(EarlyExit::Unfinished(status, format!("{cause}; {commands}")))
    }

    /// For the steps before the task itself, which the brake need not wait for.
    pub(crate) async fn unless_stopped<T>(
        &self,
        step: impl Future<Output = Result<T, EarlyExit>>,
    ) -> Result<T, EarlyExit> {
        let result = self.context.brake.stopped.run_until_cancelled(step).await;
        result.unwrap_or_else(|| {
            Err(EarlyExit::Unfinished(Status::NotStarted, INTERRUPTED_EARLY.into()))
        })
    }

    pub(crate) fn enter(&self, stage: Stage) {
        self.context.sink.emit(Event::Stage { host: self.host.id.clone(), stage });
    }

    pub(crate) fn record(&self, result: Box<StateResult>) {
        let (host, result) = (self.host.id.clone(), Arc::<StateResult>::from(result));
        self.states.lock().push(result.clone());
        self.context.sink.emit(Event::StateFinished { host, result });
    }

    /// The results so far, in the order in which they came.
    pub(super) fn states(&self) -> Vec<Arc<StateResult>> {
        self.states.lock().clone()
    }

    pub(crate) fn take_states(&self) -> Vec<Arc<StateResult>> {
        let mut states = std::mem::take(&mut *self.states.lock());
        states.sort_by_key(|state| state.run_number);
        states
    }
}

pub(crate) const INTERRUPTED_EARLY: &str = "interrupted before its work began";
pub(crate) const BUDGET_SPENT: &str = "more hosts had failed than --max-fail allows";

impl From<push_transport::Error> for EarlyExit {
    fn from(error: push_transport::Error) -> Self {
        let status = match error.failure() {
            Failure::Unreachable => Status::Unreachable,
            Failure::Busy => Status::Busy,
            Failure::Unknown | Failure::Request => Status::Unknown,
        };
        Self::Unfinished(status, error.to_string())
    }
}

impl From<push_modules::Error> for EarlyExit {
    fn from(error: push_modules::Error) -> Self {
        match error {
            push_modules::Error::Transport(error) => error.into(),
            push_modules::Error::Refused(problems) => Self::Refused(problems),
            error => Self::Unfinished(Status::Unknown, error.to_string()),
        }
    }
}
