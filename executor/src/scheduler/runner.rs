//! The loop that takes a host through its states.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use push_compiler::Chunk;
use push_modules::{Declaration, Facts, Host, Needs, StateReturn, TriggerKind, Turn, Watch};
use push_transport::{End, Error, Failure};

use super::batch::{Batch, BatchEntry, EntryResult};
use super::checkpoints::Checkpoints;
use super::deferral::defer;
use super::evaluate::{Evaluator, Mode};
use super::execution::{PartialRun, StateExecution};
use super::pending_triggers::PendingTriggers;
use super::prediction::{Commands, NoPrediction, Prediction};
use super::prefetch::PrefetchWindow;
use super::queue::{Next, ReadyQueue, Step};
use super::requisites::{Decision, RequisiteStatus};
use super::results::{Results, Stopwatch, Timing};
use super::{Ending, Options, ParsedGraph, Progress, Report, listeners, prefetch};

/// A state that has run alone.
struct Completion {
    step: usize,
    run_number: usize,
    outcome: Result<StateReturn, Error>,
    timing: Timing,
    has_acted: bool,
}

/// A step in the batch, whose result is assumed.
struct Assumed {
    step: usize,
    ran: bool,
    timing: Timing,
    needs_host: bool,
    turn: Option<Turn>,
    /// Among the entries of its state.
    is_first: bool,
    is_last: bool,
}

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

pub(super) async fn run(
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

    /// Adds a step to the batch, and carries on as if it had gone as predicted.
    async fn assume(
        &mut self,
        step: usize,
        mut prediction: Prediction,
        ran: bool,
        timing: Timing,
    ) -> Result<(), Error> {
        let (graph, chunk) = (&self.parsed.graph, self.queue.steps[step].chunk);
        if let Some(failure) = prediction.outcome.as_mut().filter(|it| it.result == Some(false))
            && self.options.test
            && let Some(deferred) =
                defer(graph, chunk, failure, &self.results.statuses, &self.facts)
        {
            *failure = deferred;
        }
        let mut status =
            prediction.outcome.as_ref().map(|outcome| RequisiteStatus::of(outcome, ran));
        let turn = prediction.needs_host().then(|| self.host.begin_turn(graph, chunk)).flatten();
        self.queue.finish(step);
        if self.assumed.is_empty() {
            self.batch.follows_commands = self.facts.are_guesses();
        }
        let (earlier, mut needs) = (std::mem::take(&mut prediction.earlier), Needs::default());
        let (last, mut sets_precedent) = (earlier.len(), false);
        for (index, mut prediction) in earlier.into_iter().chain([prediction]).enumerate() {
            let (edits, command) = (&prediction.edits, prediction.command.as_ref());
            let may_change = index == last && (!edits.is_empty() || command.is_some());
            let triggers = if may_change { self.triggers.add_to_batch(chunk) } else { Vec::new() };
            let can_merge = self.may_merge && last == 0 && self.facts.only_adds_files(edits);
            self.facts.assume(edits);
            let (needs_host, is_last) = (prediction.needs_host(), index == last);
            self.assumed.push(Assumed {
                step,
                ran,
                timing,
                needs_host,
                turn: turn.clone(),
                is_first: index == 0,
                is_last,
            });
            let mut entry = BatchEntry {
                triggers,
                can_merge,
                continues_state: index > 0,
                turn: turn.clone(),
                ..BatchEntry::default()
            };
            let may_be_skipped = prediction.has_tests();
            if let Some(command) = prediction.command.as_mut().filter(|it| it.has_effects()) {
                entry.rechecks = self.batch.add_rechecks(self.facts.take_rechecks());
                needs = command.assume(&mut self.facts, may_be_skipped);
                status = status.or(command.predicted().map(|it| RequisiteStatus::of(it, ran)));
                sets_precedent = command.sets_precedent;
            }
            self.batch.push(BatchEntry { prediction, ..entry });
        }
        self.results.statuses[chunk] = status;
        let reason = match status {
            None if needs.is_empty() => "later states depend on what a guard says",
            None => {
                // The next account is likely to end a batch too, unless it can be predicted.
                let is_account =
                    |it: &Chunk| !sets_precedent && ["user", "group"].contains(&it.state.as_str());
                needs.extend(self.prefetch.needs(
                    self.parsed,
                    &self.queue,
                    &self.facts,
                    self.options,
                    is_account,
                ));
                "later states depend on the account that it changes"
            }
            Some(status) if self.halts(step, status) => "a `failhard` state fails",
            _ if !self.batch.needs_host() && !self.facts.has_rechecks() => {
                "it needs nothing from the host"
            }
            _ if self.batch.is_full() || self.assumed.len() >= self.prefetch.states() => {
                "it is full"
            }
            _ => return Ok(()),
        };
        self.flush_and_read(reason, needs).await.map(drop)
    }

    /// Sends the batch, and tells whether the run may go on from where it had got to.
    async fn flush(&mut self, reason: &str) -> Result<bool, Error> {
        self.flush_and_read(reason, Needs::default()).await
    }

    /// Like [`Self::flush`]. If all goes as predicted, `needs` are read in the same request.
    async fn flush_and_read(&mut self, reason: &str, needs: Needs) -> Result<bool, Error> {
        let mut assumed = VecDeque::from(std::mem::take(&mut self.assumed));
        if let Some(first) = assumed.iter().find(|it| it.needs_host) {
            let chunk = self.chunk(first.step);
            self.host.log(format_args!(
                "a batch of {} from '{}' ends: {reason}",
                assumed.len(),
                chunk.id
            ));
            self.results.announce(chunk);
        }
        let mut batch = std::mem::take(&mut self.batch);
        batch.add_rechecks(self.facts.take_rechecks());
        let mut read = Some(self.facts.begin_read(needs));
        batch.reads = read.iter().flat_map(|read| read.scripts.clone()).collect();
        let mut are_guesses = batch.follows_commands || assumed.is_empty();
        let misprediction = loop {
            let mut clock = SystemTime::now();
            let result = batch.send(self.host, &self.options.stop).await?;
            self.may_merge &= !result.merge_failed;
            if let Some(replies) = result.read
                && let Some(read) = read.take()
            {
                // If this fails, each state reads for itself and reports why it cannot.
                let _ = self.facts.finish_read(read, replies);
            }
            let mut misprediction = result.misprediction;
            for (entry, time) in result.entries {
                let Some(own) = assumed.pop_front() else { break };
                are_guesses |= matches!(entry, EntryResult::Command { .. });
                if !self.conclude(own, entry, time, &mut clock).await? {
                    misprediction = misprediction.or(Some("its command failed"));
                }
            }
            match result.rest.filter(|_| misprediction.is_none() && !assumed.is_empty()) {
                Some(rest) if self.options.stop.is_cancelled() && !rest.begins_within_state() => {
                    break Some("the run was interrupted");
                }
                Some(rest) => batch = rest,
                None => break misprediction,
            }
        };
        if let Some(reason) = misprediction {
            self.host.log(format_args!("the host stopped the batch: {reason}"));
            // The later parts of a state that has failed are left out for good.
            let begun = assumed.iter().position(|it| it.is_first).unwrap_or(assumed.len());
            assumed.iter().skip(begun).for_each(|it| _ = self.reopen(it.step));
            self.triggers.forget_batch();
            self.prefetch.note_invalidation();
            self.facts.invalidate("a batch was stopped");
        } else if !are_guesses {
            self.facts.stop_guessing();
        }
        Ok(misprediction.is_none() && !self.is_halted && !self.options.stop.is_cancelled())
    }

    /// Records what came of an entry. Tells whether that is as it was assumed, if it is a command.
    async fn conclude(
        &mut self,
        Assumed { step, ran, mut timing, is_last, turn, .. }: Assumed,
        entry: EntryResult,
        mut time: Duration,
        clock: &mut SystemTime,
    ) -> Result<bool, Error> {
        let mut is_as_assumed = true;
        let outcome = match entry {
            EntryResult::Confirmed(outcome) => Ok(outcome),
            EntryResult::Command { command, staged, is_confirmed } => {
                self.results.announce(self.chunk(step));
                let output = staged.finish().await;
                is_as_assumed = output.as_ref().is_ok_and(|it| it.end == End::Exited(0));
                time += output.as_ref().map_or(Duration::ZERO, |it| it.duration);
                if !is_as_assumed {
                    self.facts.invalidate("a command failed");
                }
                let host = self.host.in_turn(turn);
                async { command.conclude(&host, &mut self.facts, output?, is_confirmed).await }
                    .await
            }
            EntryResult::Failed(error) => Err(error),
            EntryResult::Undecided(verdicts) => {
                self.reopen(step).verdicts.extend(verdicts);
                return Ok(true);
            }
        };
        (timing.started, timing.duration) = (*clock, timing.duration + time);
        *clock += time;
        let outcome = match outcome {
            Err(push_modules::Error::Stale(stale)) => {
                self.reopen(step).stale = Some(stale);
                return Ok(false);
            }
            outcome => outcome.or_else(failure_of)?,
        };
        if is_last || outcome.result == Some(false) {
            let run_number = self.results.next_run_number();
            self.record(step, outcome, ran, timing, run_number);
        }
        Ok(is_as_assumed)
    }

    /// Takes back a step that was assumed. Gives how far it has got.
    fn reopen(&mut self, step: usize) -> &mut PartialRun {
        self.results.statuses[self.queue.steps[step].chunk] = None;
        self.queue.reopen(step);
        self.partial_runs.entry(step).or_default()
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

    async fn run_alone(&mut self, step: usize, evaluator: Evaluator<'r>) -> Result<(), Error> {
        self.drop_guesses();
        let Step { chunk: index, is_concurrent, .. } = self.queue.steps[step];
        let (chunk, report) = (self.parsed.chunk(index), self.report);
        let mut execution = StateExecution::new(&chunk.id, evaluator);
        execution.partial = self.partial_runs.remove(&step).unwrap_or_default();
        execution.triggers = self.triggers.add(index);
        execution.turn = self.host.begin_turn(&self.parsed.graph, index);
        execution.checkpoint = self.results.checkpoints.state(index);
        let run_number = self.results.next_run_number();
        let mut run = async move |facts: &mut Facts| {
            report(Progress::Started(chunk));
            let stopwatch = Stopwatch::start();
            let outcome = execution.run(facts).await;
            Completion {
                step,
                run_number,
                outcome,
                timing: stopwatch.read(),
                has_acted: execution.has_acted,
            }
        };
        if is_concurrent {
            let mut facts = self.facts.fresh();
            self.queue.start_concurrent(step);
            drop(self.launches.unbounded_send(async move { run(&mut facts).await }.boxed()));
            return Ok(());
        }
        if !self.options.batching {
            self.facts = self.facts.fresh();
        }
        let completion = run(&mut self.facts).await;
        self.complete(completion)
    }

    async fn look_ahead(&mut self, step: usize, decision: Decision) -> Result<(), Error> {
        if !self.flush("the next state is looked ahead at, for a `prereq`").await? {
            return Ok(());
        }
        self.drop_guesses();
        let chunk = self.queue.steps[step].chunk;
        if let Decision::NotRun(outcome) = decision {
            self.results.predicted[chunk] = Some(RequisiteStatus::of(&outcome, false));
            let run_number = self.results.next_run_number();
            self.record(step, outcome, false, Stopwatch::start().read(), run_number);
        } else {
            let evaluator = Evaluator::new(self.declaration(step), Mode::LookAhead, None);
            let mut execution = StateExecution::new(&self.parsed.chunk(chunk).id, evaluator);
            let outcome = execution.run(&mut self.facts).await?;
            self.results.predicted[chunk] = Some(RequisiteStatus::of(&outcome, true));
        }
        self.queue.finish(step);
        Ok(())
    }

    async fn await_completion(&mut self) -> Result<(), Error> {
        match self.completions.next().await {
            Some(completion) => self.complete(completion),
            None => Ok(()),
        }
    }

    fn complete(&mut self, completion: Completion) -> Result<(), Error> {
        self.record(
            completion.step,
            completion.outcome?,
            true,
            completion.timing,
            completion.run_number,
        );
        self.queue.finish(completion.step);
        if completion.has_acted {
            let id = &self.parsed.chunk(self.queue.steps[completion.step].chunk).id;
            self.facts.invalidate(format_args!("'{id}' has run"));
            self.prefetch.note_invalidation();
        }
        Ok(())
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
        status.failed() && self.declaration(step).controls.failhard && !self.options.test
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
