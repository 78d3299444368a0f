//! Steps that run outside a batch, in their turn or beside others.

use futures::{FutureExt, StreamExt};
use push_modules::{Facts, StateReturn};
use push_transport::Error;

use super::Runner;
use crate::scheduler::Progress;
use crate::scheduler::evaluate::{Evaluator, Mode};
use crate::scheduler::execution::StateExecution;
use crate::scheduler::queue::Step;
use crate::scheduler::requisites::{Decision, RequisiteStatus};
use crate::scheduler::results::{Stopwatch, Timing};

/// A state that has run alone.
pub(super) struct Completion {
    step: usize,
    run_number: usize,
    outcome: Result<StateReturn, Error>,
    timing: Timing,
    has_acted: bool,
}

impl<'r> Runner<'r> {
    pub(super) async fn run_alone(
        &mut self,
        step: usize,
        evaluator: Evaluator<'r>,
    ) -> Result<(), Error> {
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

    pub(super) async fn look_ahead(
        &mut self,
        step: usize,
        decision: Decision,
    ) -> Result<(), Error> {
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

    pub(super) async fn await_completion(&mut self) -> Result<(), Error> {
        match self.completions.next().await {
            Some(completion) => self.complete(completion),
            None => Ok(()),
        }
    }

    pub(super) fn complete(&mut self, completion: Completion) -> Result<(), Error> {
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
}
