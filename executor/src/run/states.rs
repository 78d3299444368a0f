//! The tasks that run states: those of a tree, and those that undo a job or prune its leftovers.

use std::sync::atomic::Ordering;

use push_compiler::{Selection, compile};
use push_inventory::Transport;
use push_modules::{Host, OwnerScope, Ownership, Program};
use push_transport::Session;
use push_value::Value;
use sha2::{Digest, Sha256};

use super::host_run::{EarlyExit, HostRun};
use super::planning::Marker;
use crate::model::{Event, Job, JobId, Outcome, Stage, StateResult, Status, Verdict};
use crate::scheduler::{self, Ending, Options, ParsedGraph, Progress};

/// A notice names no more orphans than this.
const ORPHANS_NAMED: usize = 20;

/// A run of a tree's states.
pub(super) struct Pass<'p> {
    pub(super) host: &'p Host,
    pub(super) parsed: &'p ParsedGraph,
    pub(super) scope: &'p OwnerScope,
    /// For a saved plan, the only orphans that it may remove.
    pub(super) only: Option<&'p [String]>,
    pub(super) options: Options<'p>,
    pub(super) report: &'p (dyn Fn(Progress) + Sync),
}

impl HostRun<'_> {
    pub(super) async fn apply(
        &self,
        session: &Session,
        selection: &Selection,
    ) -> Result<Outcome, EarlyExit> {
        let (host, parsed) = self.unless_stopped(self.prepare(session, selection)).await?;
        parsed.warnings().iter().for_each(|warning| self.context.sink.warn(warning));
        let (host, marker) = (self.recording(host, "apply").await, Marker::new(&self.context.job));
        let report = |progress: Progress| self.report(&host, marker.mark(progress));
        let options = self.options(&host);
        self.enter(Stage::Working("the states".into()));
        if self.is_controller() {
            return self.outcome(scheduler::run(&host, &parsed, &options, &report).await?);
        }
        let scope = OwnerScope {
            tree: self.context.checkout().await.tree.clone(),
            is_highstate: *selection == Selection::Top,
            saltenv: self.context.job.saltenv.clone(),
        };
        let pass = Pass {
            host: &host,
            parsed: &parsed,
            scope: &scope,
            only: None,
            options,
            report: &report,
        };
        let (ending, pruned) = Box::pin(self.converge(pass)).await?;
        if self.context.job.plan_file.is_some() {
            self.add_to_plan(&host, &parsed, scope, pruned);
        }
        self.outcome(ending)
    }

    async fn prepare(
        &self,
        session: &Session,
        selection: &Selection,
    ) -> Result<(Host, ParsedGraph), EarlyExit> {
        let host = self.open_to_change(session).await?;
        host.load_tree_grains().await?;
        let (selection, registry) = (selection.clone(), self.context.registry.clone());
        let is_orchestration = self.is_controller();
        let parsed = host.render_states(move |renderer, host| {
            ParsedGraph::new(compile(renderer, host, &selection)?, &registry)
                .and_then(if is_orchestration { Ok } else { ParsedGraph::without_steps })
                .map_err(push_compiler::Error::Refused)
        });
        let parsed = parsed.await?;
        if parsed.uses_salt_call {
            host.offer_salt_call();
        }
        Ok((host, parsed))
    }

    /// Runs the states, and then sees to the orphans. Also gives those that were to be pruned.
    pub(super) async fn converge(
        &self,
        pass: Pass<'_>,
    ) -> Result<(Ending, Vec<String>), EarlyExit> {
        let Pass { host, parsed, scope, only, options, report } = pass;
        let job = &self.context.job;
        let tally = parking_lot::Mutex::new((0, false));
        let counting = |progress: Progress| {
            if let Progress::Finished(result) = &progress {
                let (count, has_failed) = &mut *tally.lock();
                (*count, *has_failed) =
                    (*count + 1, *has_failed || result.verdict() == Verdict::Failed);
            }
            report(progress);
        };
        let (mut ownership, mut ending) = tokio::try_join!(biased; Ownership::read(host), scheduler::run(host, parsed, &options, &counting))?;
        ownership.absorb(host, Some(scope));
        let ((count, has_failed), mut pruned) = (tally.into_inner(), Vec::new());
        if ending == Ending::Complete {
            // What takes the place of an orphan may be the very state that has failed.
            let prunes = job.prune && (options.test || !has_failed);
            let mut program = ownership.orphans(host, &parsed.graph, scope, prunes, only).await?;
            program.notices.drain(..).for_each(|notice| report(Progress::Notice(notice)));
            let labels = program.labels();
            if !labels.is_empty() && (prunes || options.test && job.fail_on_change) {
                let options = Options {
                    follows: Some(count),
                    parallel: false,
                    failhard: false,
                    journal: None,
                    ..options
                };
                ending = scheduler::run(host, &program.into(), &options, report).await?;
                ownership.absorb(host, None);
                pruned = labels;
            } else if !labels.is_empty() {
                report(Progress::Notice(left_behind(&labels, job.prune)));
            }
        }
        ownership.save(host);
        host.close_record();
        Ok((ending, pruned))
    }

    pub(super) async fn undo(
        &self,
        session: &Session,
        job: &JobId,
        was_changed: bool,
    ) -> Result<Outcome, EarlyExit> {
        let host = self.unless_stopped(self.open_locked(session)).await?;
        self.enter(Stage::Working(format!("the log of job {job}")));
        let ownership = async { Ok(Ownership::read(&host).await?) };
        let (mut ownership, program) =
            tokio::try_join!(biased; ownership, push_modules::undo(&host, job.as_str()))?;
        self.context.has_found_log.fetch_or(program.is_some(), Ordering::Relaxed);
        let program = program.unwrap_or_else(|| Program::without_log(job.as_str(), was_changed));
        let host = self.recording(host, &format!("undo {job}")).await;
        let outcome = self.run_program(&host, program).await;
        ownership.absorb(&host, None);
        ownership.save(&host);
        if !matches!(outcome, Err(EarlyExit::Unfinished(Status::Unknown, _))) {
            host.close_record();
        }
        outcome
    }

    pub(super) async fn run_program(
        &self,
        host: &Host,
        mut program: Program,
    ) -> Result<Outcome, EarlyExit> {
        let report = |progress: Progress| self.report(host, progress);
        program.notices.drain(..).for_each(|notice| report(Progress::Notice(notice)));
        self.enter(Stage::Working("the states".into()));
        let options = Options { failhard: false, ..self.options(host) };
        self.outcome(scheduler::run(host, &program.into(), &options, &report).await?)
    }

    pub(super) fn options(&self, host: &Host) -> Options<'_> {
        // The controller's shell bounds its commands, and steps only wait.
        let (job, steps) = (&self.context.job, self.context.steps.as_ref());
        let most = host
            .renderer()
            .opts()
            .get("state_max_parallel")
            .and_then(|it| it.to_string().parse().ok());
        let at_once = steps.map_or(self.context.fleet.connections.per_host, |_| usize::MAX);
        Options {
            test: self.context.is_dry_run(&self.host.entry),
            parallel: job.parallel,
            failhard: host.renderer().opts().get("failhard").is_some_and(Value::is_truthy),
            batching: job.batching,
            batches_commands: self.journal.is_none()
                && self.host.entry.transport != Transport::Local,
            at_once: most.filter(|most| *most > 0).map_or(at_once, |most| at_once.min(most)),
            trigger_scope: steps.map(|_| trigger_scope(job, host)).unwrap_or_default(),
            follows: None,
            journal: self.journal.as_ref(),
            stop: self.context.states_brake().stopped.clone(),
        }
    }

    pub(super) fn report(&self, host: &Host, progress: Progress) {
        match progress {
            Progress::Started(chunk) => {
                self.controller.note_start(chunk);
                self.context.sink.emit(Event::StateStarted {
                    host: self.host.id.clone(),
                    tag: chunk.tag(),
                    id: chunk.id.clone(),
                    function: format!("{}.{}", chunk.state, chunk.function),
                });
            }
            Progress::Fired(suffix, result @ StateResult { id, .. }) => {
                self.controller.fire_event(host, suffix, id, result.to_value());
            }
            Progress::Finished(result) => self.record(result),
            Progress::Notice(text) => self.context.sink.warn(format!("{}: {text}", self.host.id)),
        }
    }

    pub(super) fn outcome(&self, ending: Ending) -> Result<Outcome, EarlyExit> {
        match ending {
            Ending::Complete => Ok(Outcome::Applied(self.take_states())),
            Ending::Stopped => Err(EarlyExit::Unfinished(
                Status::Interrupted,
                "interrupted before its last state".into(),
            )),
        }
    }
}

fn left_behind(labels: &[String], was_to_prune: bool) -> String {
    let remedy =
        if was_to_prune { "it is not pruned, as a state has failed" } else { "--prune removes it" };
    let mut text = format!("push created this, and no state names it any more; {remedy}:");
    text.extend(labels.iter().take(ORPHANS_NAMED).map(|label| format!("\n  {label}")));
    let more = labels.len().checked_sub(ORPHANS_NAMED).filter(|more| *more > 0);
    text.extend(more.map(|more| format!("\n  and {more} more, which --test --prune lists")));
    text
}

/// The same for runs of one orchestration with the same arguments, which share pending triggers.
fn trigger_scope(job: &Job, controller: &Host) -> String {
    let tree = controller.renderer().tree();
    let roots = tree.absolute_roots(job.saltenv.as_deref().unwrap_or("base"));
    let pillar = Value::from(job.pillar.clone()).to_string();
    let identity = serde_json::to_vec(&(&job.task, pillar, &job.pillarenv, roots));
    hex::encode(&Sha256::digest(identity.unwrap_or_default())[..12])
}
