//! Adding steps to the batch.

use push_compiler::Chunk;
use push_modules::{Needs, Turn};
use push_transport::Error;

use super::Runner;
use crate::scheduler::batch::BatchEntry;
use crate::scheduler::deferral::defer;
use crate::scheduler::prediction::Prediction;
use crate::scheduler::requisites::RequisiteStatus;
use crate::scheduler::results::Timing;

/// A step in the batch, whose result is assumed.
pub(super) struct Assumed {
    pub(super) step: usize,
    pub(super) ran: bool,
    pub(super) timing: Timing,
    pub(super) needs_host: bool,
    pub(super) turn: Option<Turn>,
    /// Among the entries of its state.
    pub(super) is_first: bool,
    pub(super) is_last: bool,
}

impl Runner<'_> {
    /// Adds a step to the batch, and carries on as if it had gone as predicted.
    pub(super) async fn assume(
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
            let can_merge = self.may_merge && last == 0 && self.facts.only_creates(edits);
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
}
