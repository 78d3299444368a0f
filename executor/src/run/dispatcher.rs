//! Lets a job's hosts start, within the limits and the rollout. From there each goes at its own pace.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::join_all;
use push_modules::Controller;
use tokio::task;
use tokio::task::{JoinError, JoinSet};

use super::JobContext;
use super::host_run::{BUDGET_SPENT, HostRun, INTERRUPTED_EARLY};
use super::output_files::OutputFiles;
use super::planning::save_plan;
use crate::config::Candidate;
use crate::model::{Event, HostReport, Outcome, Stage, Status, Summary, Task, Verdict};

pub(crate) async fn dispatch(
    context: &Arc<JobContext>,
    controller: &Arc<dyn Controller>,
    candidates: Vec<Candidate>,
) -> Summary {
    let mut job = pin!(roll_out(context, controller, candidates));
    tokio::select! {
        summary = &mut job => return summary,
        () = context.brake.stopped.cancelled() => {}
    }
    if !context.brake.aborted.is_cancelled() {
        context.sink.emit(Event::Stopping);
    }
    job.await
}

async fn roll_out(
    context: &Arc<JobContext>,
    controller: &Arc<dyn Controller>,
    mut candidates: Vec<Candidate>,
) -> Summary {
    let rollout = &context.job.rollout;
    if rollout.needs_count() {
        candidates = resolve_targets(context, controller, candidates).await;
    }
    let mut dispatcher = Dispatcher::new(context, controller, &candidates);
    let sizes = rollout.wave_sizes(candidates.len());
    let mut first = 0;
    for (index, size) in sizes.iter().enumerate() {
        let wave = first..first + size;
        first = wave.end;
        if index > 0 && dispatcher.reason_to_halt().is_none() {
            context.brake.stopped.run_until_cancelled(tokio::time::sleep(rollout.pause)).await;
        }
        if sizes.len() > 1 && dispatcher.reason_to_halt().is_none() {
            let hosts = candidates[wave.clone()].iter().map(|host| host.id.clone()).collect();
            context.sink.emit(Event::Wave { number: index + 1, of: sizes.len(), hosts });
        }
        for position in wave {
            dispatcher.wait_until_fewer_than(context.fleet.connections.max_hosts).await;
            context.sink.recording.keep_up().await;
            dispatcher.start(position);
        }
        dispatcher.wait_until_fewer_than(1).await;
    }
    let summary = dispatcher.summary();
    Summary { is_void: !has_served_its_purpose(context, &summary).await, ..summary }
}

/// Does what a job has left to do once its hosts are done.
async fn has_served_its_purpose(context: &JobContext, summary: &Summary) -> bool {
    let result = match (&context.job.task, &context.job.plan_file) {
        (_, Some(path)) => save_plan(context, path, summary)
            .await
            .map_err(|it| format!("the plan is not saved: {it}")),
        (Task::Undo { job, hosts: None }, _) if !context.has_found_log.load(Ordering::Relaxed) => {
            Err(format!("no host that answered has a log of job {job}"))
        }
        _ => Ok(()),
    };
    result.map_err(|problem| context.sink.warn(problem)).is_ok()
}

/// Asks the hosts that only their grains or pillar can place, so that waves and shares are right.
/// One that does not answer keeps its place, and is tried again in its turn.
pub(crate) async fn resolve_targets(
    context: &JobContext,
    controller: &Arc<dyn Controller>,
    candidates: Vec<Candidate>,
) -> Vec<Candidate> {
    let answers = candidates.into_iter().map(|mut host| async move {
        let report = HostRun::new(context, controller, &host).run(&Task::List).await?;
        host.is_targeted = matches!(report.outcome, Outcome::Listed);
        context.sink.emit(Event::Stage { host: host.id.clone(), stage: Stage::Pending });
        Some(host)
    });
    join_all(answers).await.into_iter().flatten().collect()
}

struct Dispatcher<'a> {
    context: &'a Arc<JobContext>,
    controller: &'a Arc<dyn Controller>,
    candidates: &'a [Candidate],
    runs: JoinSet<Option<HostReport>>,
    positions: HashMap<task::Id, usize>,
    verdicts: Vec<Option<Verdict>>,
    failures: usize,
    summary: Summary,
}

impl<'a> Dispatcher<'a> {
    fn new(
        context: &'a Arc<JobContext>,
        controller: &'a Arc<dyn Controller>,
        candidates: &'a [Candidate],
    ) -> Self {
        Self {
            context,
            controller,
            candidates,
            runs: JoinSet::new(),
            positions: HashMap::new(),
            verdicts: vec![None; candidates.len()],
            failures: 0,
            summary: Summary::of(&context.job),
        }
    }

    fn reason_to_halt(&self) -> Option<&'static str> {
        match self.context.brake.stopped.is_cancelled() {
            true => Some(INTERRUPTED_EARLY),
            false => self.is_over_budget().then_some(BUDGET_SPENT),
        }
    }

    fn is_over_budget(&self) -> bool {
        let budget = self.context.job.rollout.max_fail;
        budget.is_some_and(|budget| self.failures > budget.of(self.candidates.len()))
    }

    fn start(&mut self, position: usize) {
        if let Some(report) =
            self.context.sink.recording.earlier_report(&self.candidates[position].id)
        {
            return self.record(position, report.clone());
        }
        match self.reason_to_halt() {
            Some(reason) => self.give_up(position, Status::NotStarted, reason),
            None => {
                let (context, host) = (self.context.clone(), self.candidates[position].clone());
                let controller = self.controller.clone();
                let run = async move {
                    HostRun::new(&context, &controller, &host).run(&context.job.task).await
                };
                self.positions.insert(self.runs.spawn(run).id(), position);
            }
        }
    }

    async fn wait_until_fewer_than(&mut self, limit: usize) {
        while self.runs.len() >= limit
            && let Some(ended) = self.runs.join_next_with_id().await
        {
            self.collect(ended);
        }
    }

    fn collect(&mut self, ended: Result<(task::Id, Option<HostReport>), JoinError>) {
        let task = ended.as_ref().map_or_else(JoinError::id, |(task, _)| *task);
        let Some(position) = self.positions.remove(&task) else {
            return;
        };
        match ended {
            Ok((_, Some(report))) => self.record(position, report),
            Ok((_, None)) => {}
            Err(error) => {
                self.give_up(position, Status::Unknown, format!("a bug in push: {error}"))
            }
        }
    }

    fn give_up(&mut self, position: usize, status: Status, reason: impl ToString) {
        let host = self.candidates[position].id.clone();
        self.record(position, HostReport::without_run(host, Outcome::unfinished(status, reason)));
    }

    fn record(&mut self, position: usize, report: HostReport) {
        let verdict = report.outcome.verdict();
        self.verdicts[position] = Some(verdict);
        self.failures += usize::from(self.summary.is_failure(verdict));
        // The hosts of a wave start together, however soon one of them fails.
        if self.is_over_budget() && self.context.job.rollout.waves.is_empty() {
            self.context.budget_spent.cancel();
        }
        if let Some(folder) = &self.context.job.output_dir
            && !matches!(report.outcome, Outcome::Ran(_))
            && let Err(error) = OutputFiles::remove_stale(folder, &report.host)
        {
            let (host, folder) = (&report.host, folder.display());
            self.context
                .sink
                .warn(format!("cannot remove the older output of {host} from {folder}: {error}"));
        }
        if self.context.job.plan_file.is_some() {
            self.context.draft.lock().reports.insert(position, report.clone());
        }
        self.context.pass_on_tree_warnings();
        self.context.sink.emit(Event::Finished(report));
    }

    fn summary(mut self) -> Summary {
        for (candidate, verdict) in self.candidates.iter().zip(self.verdicts) {
            if let Some(verdict) = verdict {
                self.summary.hosts.entry(verdict).or_default().push(candidate.id.clone());
            }
        }
        self.summary.interrupted = self.context.brake.stopped.is_cancelled();
        self.summary
    }
}
