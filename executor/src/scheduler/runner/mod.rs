//! The loop that takes a host through its states.

mod alone;
mod batching;
mod settling;

use std::collections::HashMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use push_compiler::Chunk;
use push_modules::{Declaration, Facts, Host, Needs, StateReturn, TriggerKind, Watch};
use push_transport::{Error, Failure};

use self::alone::Completion;
use self::batching::Assumed;
use super::batch::Batch;
use super::checkpoints::Checkpoints;
use super::evaluate::Evaluator;
use super::execution::PartialRun;
use super::pending_triggers::PendingTriggers;
use super::prediction::{Commands, NoPrediction, Prediction};
use super::prefetch::PrefetchWindow;
use super::queue::{Next, ReadyQueue, Step};
use super::requisites::{Decision, RequisiteStatus};
use super::results::{Results, Stopwatch, Timing};
use super::{Ending, Options, ParsedGraph, Report, listeners, prefetch};

struct Runner<'r> {
    host: &'r Host,
    parsed: &'r ParsedGraph,
    options: &'r Options<'r>,
    report: Report<'r>,
    queue: ReadyQueue<'r>,
    results: Results<'r>,
    facts: Facts,
    batch: Batch,
    /// One for each entry of the batch.
    assumed: Vec<Assumed>,
    /// The last step of a batch that was said to have started.
    announced: Option<usize>,
    may_merge: bool,
    /// By step.
    partial_runs: HashMap<usize, PartialRun>,
    prefetch: PrefetchWindow,
    triggers: PendingTriggers<'r>,
    /// A `failhard` state has failed.
    is_halted: bool,
    launches: UnboundedSender<BoxFuture<'r, Completion>>,
    completions: UnboundedReceiver<Completion>,
}

pub(crate) async fn run(
    host: &Host,
    parsed: &ParsedGraph,
    options: &Options<'_>,
    report: Report<'_>,
) -> Result<Ending, Error> {
    let (launches, launched) = unbounded();
    let (completed, completions) = unbounded();
    let runner = Runner {
        host,
        parsed,
        options,
        report,
        queue: ReadyQueue::new(parsed, options.parallel),
        results: Results::new(
            parsed,
            Checkpoints::new(options.journal, parsed),
            options.follows.unwrap_or(0),
            report,
        ),
        facts: Facts::new(host),
        batch: Batch::default(),
        announced: None,
        may_merge: true,
        assumed: Vec::new(),
        partial_runs: HashMap::new(),
        prefetch: PrefetchWindow::default(),
        triggers: PendingTriggers::new(host, parsed, options, report),
        is_halted: false,
        launches,
        completions,
    };
    let concurrent =
        launched.buffer_unordered(options.at_once.max(1)).map(Ok).forward(completed).boxed();
    let (ending, ()) = tokio::try_join!(runner.run(), concurrent.map(|_| Ok(())))?;
    Ok(ending)
}

impl<'r> Runner<'r> {
    async fn run(mut self) -> Result<Ending, Error> {
        let needs = self.with_prefetch(Needs::default());
        tokio::try_join!(self.triggers.load(), prefetch::read(&mut self.facts, needs))?;

        let mut ending = Ending::Complete;
        while !self.is_halted {
            while let Some(Some(completion)) = self.completions.next().now_or_never() {
                self.complete(completion)?;
            }
            self.triggers.send().await?;
            match self.queue.next() {
                Next::End if self.assumed.is_empty() => break,
                _ if self.options.stop.is_cancelled() => {
                    ending = Ending::Stopped;
                    break;
                }
                Next::Step(step) if !self.is_halted => self.advance(step).await?,
                Next::Wait if self.assumed.is_empty() => self.await_completion().await?,
                _ => drop(self.flush("no other state can start").await?),
            }
        }
        for Assumed { step, .. } in std::mem::take(&mut self.assumed) {
            self.reopen(step);
        }
        self.drop_guesses();
        while self.queue.has_concurrent_steps() {
            self.await_completion().await?;
        }
        if ending == Ending::Complete {
            let Self { parsed, options, facts, results, triggers, .. } = &mut self;
            ending = listeners::run(parsed, options, facts, results, triggers).await?;
        }
        self.triggers.finish(&self.results.statuses).await?;
        Ok(ending)
    }

    /// Takes `step`, unless what it had to wait for has changed the queue.
    async fn advance(&mut self, step: usize) -> Result<(), Error> {
        let Step { chunk, looks_ahead, links, .. } = self.queue.steps[step];
        if self.results.statuses[chunk].is_some() {
            // Its requisites settled it when it was looked ahead at.
            self.queue.finish(step);
            return Ok(());
        }
        if !looks_ahead && let Some((outcome, ran, timing)) = self.results.load(chunk) {
            if self.flush("the next state has a result from an earlier controller").await? {
                let run_number = self.results.next_run_number();
                self.record(step, outcome, ran, timing, run_number);
                self.queue.finish(step);
            }
            return Ok(());
        }
        let stopwatch = Stopwatch::start();
        self.facts.begin_plan();
        let changed_earlier = |source, now| self.triggers.has_changed_earlier(chunk, source, now);
        match self.results.decide(links, changed_earlier) {
            decision if looks_ahead => self.look_ahead(step, decision).await,
            Decision::NotRun(outcome) => {
                self.assume(step, Prediction::of(outcome, Vec::new()), false, stopwatch.read())
                    .await
            }
            Decision::Run(None) if self.triggers.is_due_without_watch(chunk) => {
                self.run_state(step, Some(Watch::default())).await
            }
            Decision::Run(watch) => self.run_state(step, watch).await,
        }
    }

    async fn run_state(&mut self, step: usize, watch: Option<Watch>) -> Result<(), Error> {
        let (declaration, chunk) = (self.declaration(step), self.queue.steps[step].chunk);
        let evaluator = Evaluator::new(declaration, self.options.mode(), watch);
        let (id, mut stopwatch) = (&self.parsed.chunk(chunk).id, Stopwatch::start());
        loop {
            let partial = self.partial_runs.get(&step);
            let verdicts = partial.map(|it| it.verdicts.clone()).unwrap_or_default();
            let commands = self.commands_to_batch(step);
            self.facts.begin_plan();
            let prediction = match self.reason_to_run_alone(step) {
                Some(reason) => Err(NoPrediction::NotBatchable(reason)),
                None => Prediction::new(&evaluator, &mut self.facts, verdicts, commands),
            };
            let obstacle = match prediction {
                Ok(prediction) => {
                    return self.assume(step, prediction, true, stopwatch.read()).await;
                }
                Err(obstacle) => obstacle,
            };
            if !self.assumed.is_empty() {
                let (needs, reason) = match obstacle {
                    NoPrediction::Needs(needs) => {
                        (self.with_prefetch(needs), "needs facts that are not known")
                    }
                    NoPrediction::Prepares(_) => (Needs::default(), "must make the host ready"),
                    NoPrediction::NotBatchable(reason) => (Needs::default(), reason),
                };
                if !self.flush_and_read(&format!("'{id}' {reason}"), needs).await? {
                    return Ok(());
                }
                stopwatch = Stopwatch::start();
                continue;
            }
            match obstacle {
                NoPrediction::Needs(needs) => {
                    self.host
                        .log(format_args!("facts are read for '{id}' and the states after it"));
                    let needs = self.with_prefetch(needs);
                    if !prefetch::read(&mut self.facts, needs).await? {
                        break;
                    }
                }
                // Guesses may be all that calls for it.
                NoPrediction::Prepares(_) if self.facts.are_guesses() => self.drop_guesses(),
                NoPrediction::Prepares(action) => {
                    self.results.announce(self.parsed.chunk(chunk));
                    if let Err(error) = self.facts.prepare(*action).await {
                        let failure = Prediction::of(failure_of(error)?, Vec::new());
                        return self.assume(step, failure, true, stopwatch.read()).await;
                    }
                }
                NoPrediction::NotBatchable(reason) => {
                    self.host.log(format_args!("'{id}' runs alone: it {reason}"));
                    break;
                }
            }
        }
        self.run_alone(step, evaluator).await
    }

    /// For whatever plans outside a batch, where no recheck would cover it.
    fn drop_guesses(&mut self) {
        if self.facts.are_guesses() {
            self.facts.invalidate("a command has run");
        }
    }

    fn commands_to_batch(&self, step: usize) -> Commands {
        let Step { chunk, is_concurrent, .. } = self.queue.steps[step];
        if !self.options.batches_commands || is_concurrent || self.queue.has_concurrent_steps() {
            Commands::None
        } else if self.parsed.is_watched(chunk) {
            Commands::Certain
        } else {
            Commands::Any
        }
    }

    /// The reason follows "it".
    fn reason_to_run_alone(&self, step: usize) -> Option<&'static str> {
        let checkpoint = self.results.checkpoints.state(self.queue.steps[step].chunk);
        if !self.options.batching {
            Some("is in a job without batches")
        } else if self.partial_runs.get(&step).is_some_and(|it| it.stale.is_some()) {
            Some("must be planned again")
        } else if checkpoint.is_some_and(|it| it.has_begun()) {
            Some("was begun by an earlier controller")
        } else if self.options.parallel && self.declaration(step).controls.guards.has_tests() {
            Some("has a guard that could hold up the other states")
        } else {
            None
        }
    }

    /// `needs`, and with them what the coming states will need.
    fn with_prefetch(&self, mut needs: Needs) -> Needs {
        if self.options.batching {
            needs.extend(self.prefetch.needs(
                self.parsed,
                &self.queue,
                &self.facts,
                self.options,
                |_| false,
            ));
        }
        needs
    }

    fn record(
        &mut self,
        step: usize,
        mut outcome: StateReturn,
        ran: bool,
        timing: Timing,
        run_number: usize,
    ) {
        let (chunk, status) = (self.queue.steps[step].chunk, RequisiteStatus::of(&outcome, ran));
        self.results.statuses[chunk] = Some(status);
        self.is_halted |= self.halts(step, status);
        self.prefetch.note_state();
        if let Some(checkpoint) = self.results.checkpoints.state(chunk) {
            checkpoint.save(&self.declaration(step).controls, &outcome, ran, timing);
        }
        let key = (chunk, TriggerKind::React);
        self.triggers.conclude(key, &mut outcome, ran, &self.results.statuses);
        self.results.publish(
            self.parsed.chunk(chunk),
            &self.declaration(step).controls,
            outcome,
            timing,
            run_number,
        );
    }

    fn halts(&self, step: usize, status: RequisiteStatus) -> bool {
        status.failed() && self.options.fails_hard(&self.declaration(step).controls)
    }

    fn chunk(&self, step: usize) -> &'r Chunk {
        self.parsed.chunk(self.queue.steps[step].chunk)
    }

    fn declaration(&self, step: usize) -> &'r Declaration {
        &self.parsed.declarations[self.queue.steps[step].chunk]
    }
}

/// The result of a state that met this error, unless its host is lost.
fn failure_of(error: push_modules::Error) -> Result<StateReturn, Error> {
    match error {
        push_modules::Error::Transport(error) if error.failure() != Failure::Request => Err(error),
        error => Ok(StateReturn::failed(error.to_string())),
    }
}
