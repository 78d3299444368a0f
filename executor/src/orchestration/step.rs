//! One step, as a job within the orchestration's.

use std::collections::HashMap;
use std::sync::Arc;

use push_modules::{Audience, Host, Outcome, Step, StepKind};
use push_value::Map;
use sha2::{Digest, Sha256};

use super::return_log::ReturnLog;
use super::{Part, verdict};
use crate::context::Context;
use crate::dispatch::{dispatch, settle};
use crate::event_queue::EventReceiver;
use crate::visit::Candidate;
use crate::{Amount, Brake, Error, Event, Fleet, HostReport, Job, Task, words};

/// How deeply orchestrations may run one another, unless `master` says otherwise.
const NESTING: (&str, usize) = ("orchestration_max_depth", 16);

pub(super) struct Taken<'a> {
    pub(super) step: &'a Step,
    pub(super) parent: &'a Context,
    pub(super) brake: &'a Brake,
    pub(super) controller: Host,
    pub(super) is_dry_run: bool,
}

impl Taken<'_> {
    pub(super) async fn carry_out(&self) -> Result<Outcome, Error> {
        let Step { function, call, kind, .. } = self.step;
        let (StepKind::States(audience) | StepKind::Function(audience)) = kind else {
            return self.nest(Job::of_runner(function, call.clone())?).await;
        };
        let is_function = matches!(kind, StepKind::Function(_));
        let call = if is_function { words::with_keywords(call.clone()) } else { call.clone() };
        let mut job = Job::of_call(function, call)?;
        aim(&mut job, audience)?;
        if is_function && self.is_dry_run {
            (job.task, job.test) = (Task::List, false);
            let comment = format!("{function} would be called on {}", audience.target);
            return self.run(job, audience).await.map(|_| Outcome::pending(comment, Map::new()));
        }
        job.test |= self.is_dry_run;
        let is_test = job.test;
        let reports = self.run(job, audience).await?;
        Ok(match is_function {
            true => verdict::of_function(function, audience, &reports),
            false => verdict::of_states(audience, &reports, is_test),
        })
    }

    async fn run(&self, job: Job, audience: &Audience) -> Result<Vec<HostReport>, Error> {
        let log = audience.return_log.as_ref().filter(|_| !self.is_dry_run);
        let mut log = log.map(|log| ReturnLog::open(log, self.step, self.parent)).transpose()?;
        let (mut context, events, mut hosts) = self.prepare(job)?;
        context.part.skips_locks = audience.concurrent;
        let context = context.launch();
        if let Some(count) = audience.subset {
            hosts = subset(settle(&context, hosts).await, count, &context.part.name);
        }
        let part = context.part.name.clone();
        let note = |report: &HostReport| log.iter_mut().for_each(|log| log.add(&part, report));
        let reports = self.follow(context, events, hosts, note).await;
        log.map(ReturnLog::close).transpose()?;
        match reports.is_empty() {
            true => Err(Error::NoMatch(audience.target.clone())),
            false => Ok(reports),
        }
    }

    async fn nest(&self, mut job: Job) -> Result<Outcome, Error> {
        let (setting, usual) = NESTING;
        let given = self.parent.fleet.layout.master.opts.get(setting);
        let limit = given.and_then(|it| it.as_int()?.try_into().ok()).unwrap_or(usual);
        if self.parent.part.nesting >= limit {
            let problem = format!("orchestrations are nested more than {limit} deep ({setting})");
            return Err(Error::Argument(problem));
        }
        job.test |= self.is_dry_run;
        let is_test = job.test;
        let (mut context, events, hosts) = self.prepare(job)?;
        // With a login for each level, the outer ones could leave none for the inner ones.
        context.part.session = Some(self.controller.session().clone());
        let reports = self.follow(context.launch(), events, hosts, |_| ()).await;
        Ok(verdict::of_orchestration(&reports, is_test))
    }

    /// The roster and the tree are read afresh, since an earlier step may have changed them.
    fn prepare(&self, mut job: Job) -> Result<(Context, EventReceiver, Vec<Candidate>), Error> {
        let (parent, scope) = (&self.parent.job, self.controller.session().scope());
        job.batching = parent.batching;
        job.lock_wait = parent.lock_wait;
        job.rollout.skip_unreachable |= parent.rollout.skip_unreachable;
        job.resumable = scope.is_some();
        job.depth = parent.depth;
        job.earlier_tries.clone_from(&parent.earlier_tries);
        job.id.clone_from(&parent.id);
        let (context, events, hosts) = Fleet(self.parent.fleet.clone()).reload()?.prepare(job)?;
        let name = scope.map_or(&*self.step.id, |scope| scope.id()).to_owned();
        let part = Part { name, nesting: self.parent.part.nesting + 1, ..Part::default() };
        Ok((context.within(self.parent, part, self.brake.child()), events, hosts))
    }

    /// Gives the reports in roster order.
    async fn follow(
        &self,
        context: Arc<Context>,
        mut events: EventReceiver,
        hosts: Vec<Candidate>,
        mut on_report: impl FnMut(&HostReport),
    ) -> Vec<HostReport> {
        let positions: HashMap<_, _> = hosts.iter().map(|host| host.id.clone()).zip(0..).collect();
        let id: Arc<str> = self.step.id.as_str().into();
        let mut reports = Vec::new();
        let mut pass_on = |event| match event {
            Event::Warning(warning) => self.parent.warn(warning),
            Event::Stopping => {}
            event => {
                if let Event::Finished(report) = &event {
                    on_report(report);
                    reports.push(report.clone());
                }
                self.parent.emit(Event::Step { id: id.clone(), event: Box::new(event) });
            }
        };
        let mut job = Box::pin(dispatch(context, hosts));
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

fn aim(job: &mut Job, audience: &Audience) -> Result<(), Error> {
    job.target.clone_from(&audience.target);
    job.target_type = Some(audience.matcher.clone());
    job.timeout = audience.timeout;
    job.rollout.skip_unreachable = audience.skip_unreachable;
    if let Some(batch) = &audience.batch {
        let size = batch.parse().map_err(|error| Error::Argument(format!("`batch`: {error}")))?;
        job.rollout.waves = vec![size];
        job.rollout.max_fail = audience.failhard.then_some(Amount::Hosts(audience.allow_fail));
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
