//! Adding steps to the batch, and settling them once the host has answered.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use push_compiler::Chunk;
use push_modules::{Needs, Turn};
use push_transport::{End, Error};

use super::{Runner, failure_of};
use crate::scheduler::batch::{BatchEntry, EntryResult};
use crate::scheduler::deferral::defer;
use crate::scheduler::execution::PartialRun;
use crate::scheduler::prediction::Prediction;
use crate::scheduler::requisites::RequisiteStatus;
use crate::scheduler::results::Timing;

/// A step in the batch, whose result is assumed.
pub(super) struct Assumed {
    pub(super) step: usize,
    ran: bool,
    timing: Timing,
    needs_host: bool,
    turn: Option<Turn>,
    /// Among the entries of its state.
    is_first: bool,
    is_last: bool,
}

/// The times at which the host got to a batch's entries, as their durations add up.
struct Clock {
    now: SystemTime,
    /// A state may have several entries.
    state_began: SystemTime,
}

impl<'r> Runner<'r> {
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

    /// Sends the batch, and tells whether the run may go on from where it had got to.
    pub(super) async fn flush(&mut self, reason: &str) -> Result<bool, Error> {
        self.flush_and_read(reason, Needs::default()).await
    }

    /// Like [`Self::flush`]. If all goes as predicted, `needs` are read in the same request.
    pub(super) async fn flush_and_read(
        &mut self,
        reason: &str,
        needs: Needs,
    ) -> Result<bool, Error> {
        let mut assumed = VecDeque::from(std::mem::take(&mut self.assumed));
        if let Some(chunk) = self.announce_next(&assumed) {
            let count = assumed.len();
            self.host.log(format_args!("a batch of {count} from '{}' ends: {reason}", chunk.id));
        }
        let mut batch = std::mem::take(&mut self.batch);
        batch.add_rechecks(self.facts.take_rechecks());
        let mut read = Some(self.facts.begin_read(needs));
        batch.reads = read.iter().flat_map(|read| read.scripts.clone()).collect();
        let mut are_guesses = batch.follows_commands || assumed.is_empty();
        let mut clock = Clock { now: SystemTime::now(), state_began: SystemTime::now() };
        let misprediction = loop {
            clock.now = SystemTime::now();
            let (request, mut answers) = batch.send(self.host, Some(&self.options.stop)).await?;
            let settle = async {
                let mut misprediction = None;
                loop {
                    let result = answers.next().await?;
                    self.may_merge &= !result.merge_failed;
                    if let Some(replies) = result.read
                        && let Some(read) = read.take()
                    {
                        // If this fails, each state reads for itself and reports why it cannot.
                        let _ = self.facts.finish_read(read, replies);
                    }
                    are_guesses |= result
                        .entries
                        .iter()
                        .any(|(entry, _)| matches!(entry, EntryResult::Command { .. }));
                    let failure =
                        self.conclude_all(&mut assumed, result.entries, &mut clock).await?;
                    misprediction = misprediction.or(result.misprediction).or(failure);
                    if !result.is_partial {
                        return Ok::<_, Error>((misprediction, result.rest));
                    }
                    self.announce_next(&assumed);
                }
            };
            let ((), (misprediction, rest)) = tokio::try_join!(request.map(Ok), settle)?;
            match rest.filter(|_| misprediction.is_none() && !assumed.is_empty()) {
                Some(rest) if self.options.stop.is_cancelled() && !rest.begins_within_state() => {
                    break Some("the run was interrupted");
                }
                Some(rest) => {
                    self.announce_next(&assumed);
                    batch = rest;
                }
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

    /// Names the state that the host is now waited for, and gives it.
    fn announce_next(&mut self, assumed: &VecDeque<Assumed>) -> Option<&'r Chunk> {
        let step = assumed.iter().find(|it| it.needs_host)?.step;
        self.announce_once(step);
        Some(self.chunk(step))
    }

    fn announce_once(&mut self, step: usize) {
        if self.announced.replace(step) != Some(step) {
            self.results.announce(self.chunk(step));
        }
    }

    /// Gives why the rest of the batch does not hold, if a command is the cause.
    async fn conclude_all(
        &mut self,
        assumed: &mut VecDeque<Assumed>,
        entries: Vec<(EntryResult, Duration)>,
        clock: &mut Clock,
    ) -> Result<Option<&'static str>, Error> {
        let mut failure = None;
        for (entry, time) in entries {
            let Some(own) = assumed.pop_front() else { break };
            if own.is_first {
                clock.state_began = clock.now;
            }
            if !self.conclude(own, entry, time, clock).await? {
                failure = Some("its command failed");
            }
        }
        Ok(failure)
    }

    /// Records what came of an entry. Tells whether that is as it was assumed, if it is a command.
    async fn conclude(
        &mut self,
        Assumed { step, ran, mut timing, is_last, turn, .. }: Assumed,
        entry: EntryResult,
        mut time: Duration,
        clock: &mut Clock,
    ) -> Result<bool, Error> {
        let mut is_as_assumed = true;
        let outcome = match entry {
            EntryResult::Confirmed(outcome) => Ok(outcome),
            EntryResult::Command { command, staged, is_confirmed } => {
                self.announce_once(step);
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
        clock.now += time;
        timing.started = clock.state_began;
        timing.duration += clock.now.duration_since(clock.state_began).unwrap_or_default();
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
    pub(super) fn reopen(&mut self, step: usize) -> &mut PartialRun {
        self.results.statuses[self.queue.steps[step].chunk] = None;
        self.queue.reopen(step);
        self.partial_runs.entry(step).or_default()
    }
}
