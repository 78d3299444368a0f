//! Sending the batch, and settling its steps as the host answers.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use push_compiler::Chunk;
use push_modules::{Needs, Read};
use push_transport::{End, Error};

use super::batching::Assumed;
use super::{Runner, failure_of};
use crate::scheduler::batch::{Answers, Batch, EntryResult};
use crate::scheduler::execution::PartialRun;

/// What is still open of a batch, over all the requests that it takes.
struct Unsettled {
    assumed: VecDeque<Assumed>,
    read: Option<Read>,
    /// Whether the facts stay guesses afterwards.
    are_guesses: bool,
    misprediction: Option<&'static str>,
    clock: Clock,
}

/// The times at which the host got to a batch's entries, as their durations add up.
struct Clock {
    now: SystemTime,
    /// A state may have several entries.
    state_began: SystemTime,
}

impl<'r> Runner<'r> {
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
        let assumed = VecDeque::from(std::mem::take(&mut self.assumed));
        if let Some(chunk) = self.announce_next(&assumed) {
            let count = assumed.len();
            self.host.log(format_args!("a batch of {count} from '{}' ends: {reason}", chunk.id));
        }
        let mut batch = std::mem::take(&mut self.batch);
        batch.add_rechecks(self.facts.take_rechecks());
        let read = self.facts.begin_read(needs);
        batch.reads = read.scripts.clone();
        let mut open = Unsettled {
            are_guesses: batch.follows_commands || assumed.is_empty(),
            assumed,
            read: Some(read),
            misprediction: None,
            clock: Clock { now: SystemTime::now(), state_began: SystemTime::now() },
        };
        while let Some(rest) = self.exchange(batch, &mut open).await? {
            if self.options.stop.is_cancelled() && !rest.begins_within_state() {
                open.misprediction = Some("the run was interrupted");
                break;
            }
            self.announce_next(&open.assumed);
            batch = rest;
        }

        let Unsettled { assumed, are_guesses, misprediction, .. } = open;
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

    /// Makes one request. Gives what is left to send, if that still holds.
    async fn exchange(
        &mut self,
        batch: Batch,
        open: &mut Unsettled,
    ) -> Result<Option<Batch>, Error> {
        open.clock.now = SystemTime::now();
        let (request, answers) = batch.send(self.host, Some(&self.options.stop)).await?;
        let ((), rest) = tokio::try_join!(request.map(Ok), self.settle(answers, open))?;
        Ok(rest.filter(|_| open.misprediction.is_none() && !open.assumed.is_empty()))
    }

    async fn settle(
        &mut self,
        mut answers: Answers<'_>,
        open: &mut Unsettled,
    ) -> Result<Option<Batch>, Error> {
        loop {
            let result = answers.next().await?;
            self.may_merge &= !result.merge_failed;
            if let Some(replies) = result.read
                && let Some(read) = open.read.take()
            {
                // If this fails, each state reads for itself and reports why it cannot.
                let _ = self.facts.finish_read(read, replies);
            }
            open.misprediction = open.misprediction.or(result.misprediction);
            for (entry, time) in result.entries {
                let Some(own) = open.assumed.pop_front() else { break };
                open.are_guesses |= matches!(entry, EntryResult::Command { .. });
                if !self.conclude(own, entry, time, &mut open.clock).await? {
                    open.misprediction.get_or_insert("its command failed");
                }
            }
            if !result.is_partial {
                return Ok(result.rest);
            }
            self.announce_next(&open.assumed);
        }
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

    /// Records what came of an entry. Tells whether that is as it was assumed, if it is a command.
    async fn conclude(
        &mut self,
        Assumed { step, ran, mut timing, is_first, is_last, turn, .. }: Assumed,
        entry: EntryResult,
        mut time: Duration,
        clock: &mut Clock,
    ) -> Result<bool, Error> {
        if is_first {
            clock.state_began = clock.now;
        }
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
