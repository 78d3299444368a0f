//! One step, as a job within the orchestration's.

use std::collections::HashMap;
use std::sync::Arc;

use push_modules::{Controller, Host, StateReturn, Step, StepKind, StepTargets};
use push_value::Map;
use sha2::{Digest, Sha256};

use super::return_log::ReturnLog;
use super::{JobController, verdict};
use crate::config::Candidate;
use crate::model::event_queue::EventReceiver;
use crate::model::{Amount, Error, Event, HostReport, Job, Task, salt_args};
use crate::run::{JobContext, StepScope, dispatch, resolve_targets};

/// How deeply orchestrations may run one another, unless `master` says otherwise.
const NESTING: (&str, usize) = ("orchestration_max_depth", 16);

pub(super) struct StepRun<'a> {
    pub(super) step: &'a Step,
    pub(super) parent: &'a JobContext,
    /// The controller's own machine.
    pub(super) host: &'a Host,
    pub(super) is_dry_run: bool,
}

struct StepJob {
    context: Arc<JobContext>,
    controller: Arc<dyn Controller>,
    events: EventReceiver,
    hosts: Vec<Candidate>,
}

impl StepRun<'_> {
    pub(super) async fn carry_out(&self) -> Result<StateReturn, Error> {
        let Step { function, call, kind, .. } = self.step;
        let (StepKind::States(targets) | StepKind::Function(targets)) = kind else {
            return self.nest(Job::of_runner(function, call.clone())?).await;
        };
        let is_function = matches!(kind, StepKind::Function(_));
        let call = if is_function { salt_args::with_keywords(call.clone()) } else { call.clone() };
        let mut job = Job::of_call(function, call)?;
        set_targets(&mut job, targets)?;
        if is_function && self.is_dry_run {
            (job.task, job.test) = (Task::List, false);
            let comment = format!("{function} would be called on {}", targets.target);
            return self.run(job, targets).await.map(|_| StateReturn::pending(comment, Map::new()));
        }
        job.test |= self.is_dry_run;
        let is_test = job.test;
        let reports = self.run(job, targets).await?;
        Ok(match is_function {
            true => verdict::of_function(function, targets, &reports),
            false => verdict::of_states(targets, &reports, is_test),
        })
    }

    async fn run(&self, job: Job, targets: &StepTargets) -> Result<Vec<HostReport>, Error> {
        let log = targets.return_log.as_ref().filter(|_| !self.is_dry_run);
        let mut log = log.map(|log| ReturnLog::open(log, self.step, self.parent)).transpose()?;
        let scope = StepScope { skips_locks: targets.concurrent, ..self.scope() };
        let name = scope.name.clone();
        let mut job = self.start(job, scope)?;
        if let Some(count) = targets.subset {
            let hosts = resolve_targets(&job.context, &job.controller, job.hosts).await;
            job.hosts = subset(hosts, count, &name);
        }
        let note = |report: &HostReport| log.iter_mut().for_each(|log| log.add(&name, report));
        let reports = self.follow(job, note).await;
        log.map(ReturnLog::close).transpose()?;
        match reports.is_empty() {
            true => Err(Error::NoMatch(targets.target.clone())),
            false => Ok(reports),
        }
    }

    async fn nest(&self, mut job: Job) -> Result<StateReturn, Error> {
        let (setting, usual) = NESTING;
        let given = self.parent.fleet.layout.master.opts.get(setting);
        let limit = given.and_then(|it| it.as_int()?.try_into().ok()).unwrap_or(usual);
        if self.parent.step.nesting >= limit {
            let problem = format!("orchestrations are nested more than {limit} deep ({setting})");
            return Err(Error::Argument(problem));
        }
        job.test |= self.is_dry_run;
        let is_test = job.test;
        // With a login for each level, the outer ones could leave none for the inner ones.
        let scope = StepScope { session: Some(self.host.session().clone()), ..self.scope() };
        let reports = self.follow(self.start(job, scope)?, |_| ()).await;
        Ok(verdict::of_orchestration(&reports, is_test))
    }

    fn scope(&self) -> StepScope {
        let name = self.host.session().scope().map_or(&*self.step.id, |scope| scope.id());
        StepScope {
            name: name.into(),
            nesting: self.parent.step.nesting + 1,
            ..StepScope::default()
        }
    }

    /// The roster and the tree are read afresh, since an earlier step may have changed them.
    fn start(&self, mut job: Job, step: StepScope) -> Result<StepJob, Error> {
        let (parent, scope) = (&self.parent.job, self.host.session().scope());
        job.batching = parent.batching;
        job.lock_wait = parent.lock_wait;
        job.rollout.skip_unreachable |= parent.rollout.skip_unreachable;
        job.resumable = scope.is_some();
        job.depth = parent.depth;
        job.earlier_tries.clone_from(&parent.earlier_tries);
        job.id.clone_from(&parent.id);
        let (prepared, hosts) = self.parent.fleet.reload()?.prepare(job)?;
        let (context, events) = self.parent.for_step(prepared, step);
        let context = Arc::new(context);
        Ok(StepJob { controller: JobController::start(&context), context, events, hosts })
    }

    /// Gives the reports in roster order.
    async fn follow(
        &self,
        StepJob { context, controller, mut events, hosts }: StepJob,
        mut on_report: impl FnMut(&HostReport),
    ) -> Vec<HostReport> {
        let positions: HashMap<_, _> = hosts.iter().map(|host| host.id.clone()).zip(0..).collect();
        let id: Arc<str> = self.step.id.as_str().into();
        let mut reports = Vec::new();
        let mut pass_on = |event| match event {
            Event::Warning(warning) => self.parent.sink.warn(warning),
            Event::Stopping => {}
            event => {
                if let Event::Finished(report) = &event {
                    on_report(report);
                    reports.push(report.clone());
                }
                self.parent.sink.emit(Event::Step { id: id.clone(), event: Box::new(event) });
            }
        };
        let mut job = Box::pin(dispatch(&context, &controller, hosts));
        loop {
            tokio::select! {
                Some(event) = events.recv() => pass_on(event),
                _ = &mut job => break,
            }
        }
        std::iter::from_fn(|| events.try_recv()).for_each(pass_on);
        reports.sort_by_key(|report| positions.get(&report.host));
        reports
    }
}

fn set_targets(job: &mut Job, targets: &StepTargets) -> Result<(), Error> {
    job.target.clone_from(&targets.target);
    job.target_type = Some(targets.matcher.clone());
    job.timeout = targets.timeout;
    job.rollout.skip_unreachable = targets.skip_unreachable;
    if let Some(batch) = &targets.batch {
        let size = batch.parse().map_err(|error| Error::Argument(format!("`batch`: {error}")))?;
        job.rollout.waves = vec![size];
        job.rollout.max_fail = targets.failhard.then_some(Amount::Hosts(targets.allow_fail));
    }
    Ok(())
}

/// Picked by `seed`, so that a resumed step picks the same hosts.
fn subset(mut hosts: Vec<Candidate>, count: usize, seed: &str) -> Vec<Candidate> {
    let lot = |host: &Candidate| hex::encode(Sha256::digest(format!("{seed} {}", host.id)));
    let mut lots: Vec<_> = hosts.iter().map(lot).collect();
    lots.sort_unstable();
    if let Some(first_loser) = lots.get(count) {
        hosts.retain(|host| lot(host) < *first_loser);
    }
    hosts
}
