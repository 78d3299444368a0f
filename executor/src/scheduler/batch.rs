//! The guards, edits and commands of several states as one request. The host stops at the first misprediction.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use push_modules::{
    BatchedCommand, Edit, EditFailure, EditRequest, Editor, Host, StateReturn, Turn,
};
use push_transport::{Error, Reply, Script, StagedCommand};
use tokio_util::sync::CancellationToken;

use super::prediction::Prediction;

/// A batch is sent once it writes this much, which bounds the memory for one host.
const LARGEST_REQUEST: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Batch {
    entries: VecDeque<BatchEntry>,
    size: u64,
    needs_host: bool,
    /// Whether a command of an earlier request may have outdated the facts.
    pub(super) follows_commands: bool,
    /// They read facts, if all the entries go as predicted.
    pub(super) reads: Vec<Script>,
}

#[derive(Default)]
pub(super) struct BatchEntry {
    pub(super) prediction: Prediction,
    /// They test the facts that it and the entries up to the next command were planned on.
    pub(super) rechecks: Vec<Script>,
    /// They store the triggers that the edits fire. They run first, and may fail.
    pub(super) triggers: Vec<Script>,
    /// All that it does is add files and folders, which can be undone. So a row of such entries can
    /// succeed or fail as one, and go as one archive, which takes far fewer processes.
    pub(super) can_merge: bool,
    /// It goes on with the state of the entry before it, so an interrupt must not part them.
    pub(super) continues_state: bool,
    pub(super) turn: Option<Turn>,
}

pub(super) enum EntryResult {
    Confirmed(StateReturn),
    /// An edit failed, or its precondition did.
    Failed(push_modules::Error),
    /// Its command has the outcome, and may still be running.
    Command {
        command: Box<BatchedCommand>,
        staged: Box<StagedCommand>,
        is_confirmed: bool,
    },
    /// It has no outcome yet. These of its guards' tests have run.
    Undecided(Vec<bool>),
}

#[derive(Default)]
pub(super) struct BatchResult {
    /// For the entries that the host has got to, each with its share of the request's time.
    pub(super) entries: Vec<(EntryResult, Duration)>,
    /// Why the entries after those must be planned again.
    pub(super) misprediction: Option<&'static str>,
    /// What is left to send, if the host only ran out of time. It holds if all commands succeed.
    pub(super) rest: Option<Batch>,
    /// The replies to [`Batch::reads`].
    pub(super) read: Option<Vec<Reply>>,
    /// Merged entries failed and were undone. Only apart can they show which was at fault.
    pub(super) merge_failed: bool,
}

/// One entry, or a row of merged ones, and how many scripts each of its parts takes.
struct Row {
    entries: usize,
    rechecks: usize,
    before_edits: usize,
    request: EditRequest,
    /// Its script and its checks are the last before the edits.
    command: Option<StagedCommand>,
}

impl Row {
    fn scripts(&self) -> usize {
        self.rechecks + self.before_edits + self.request.scripts.len()
    }
}

impl Batch {
    pub(super) fn push(&mut self, entry: BatchEntry) {
        self.size += entry.prediction.edits.iter().map(Edit::size).sum::<u64>();
        self.needs_host |= entry.prediction.needs_host();
        self.entries.push_back(entry);
    }

    /// Puts them behind the last command that may change facts, or else first. Gives them back if
    /// the entry for that place is yet to come.
    pub(super) fn add_rechecks(&mut self, scripts: Vec<Script>) -> Vec<Script> {
        let acts =
            |it: &BatchEntry| it.prediction.command.as_ref().is_some_and(|it| it.has_effects());
        let next = self.entries.iter().rposition(acts).map_or(0, |index| index + 1);
        let Some(entry) = self.entries.get_mut(next) else { return scripts };
        entry.rechecks.extend(scripts);
        Vec::new()
    }

    pub(super) fn needs_host(&self) -> bool {
        self.needs_host
    }

    pub(super) fn is_full(&self) -> bool {
        self.size >= LARGEST_REQUEST
    }

    pub(super) fn begins_within_state(&self) -> bool {
        self.entries.front().is_some_and(|entry| entry.continues_state)
    }

    /// With commands or guards in it, `stop` ends it between two states.
    pub(super) async fn send(
        mut self,
        host: &Host,
        stop: &CancellationToken,
    ) -> Result<BatchResult, Error> {
        let (scripts, rows) = self.scripts(host).await?;
        let sent = Instant::now();
        let may_be_slow = self.follows_commands
            || rows.iter().any(|row| row.command.is_some())
            || self.entries.iter().any(|entry| entry.prediction.has_tests());
        let (replies, mut left) = match may_be_slow {
            true => host.session().perform_until(&scripts, stop).await?,
            false => (host.session().perform(&scripts).await?, scripts.len()),
        };
        let in_commands: Duration =
            rows.iter().filter_map(|row| Some(row.command.as_ref()?.time_so_far())).sum();
        let time_for_one =
            sent.elapsed().saturating_sub(in_commands).div_f64(replies.len().max(1) as f64);

        let (mut result, mut rest) = (BatchResult::default(), replies.as_slice());
        let mut rows = rows.into_iter();
        while result.misprediction.is_none()
            && result.rest.is_none()
            && let Some(row) = rows.next()
        {
            let own = rest.split_off(..rest.len().min(row.scripts())).unwrap_or_default();
            let (rechecks, own) = own.split_at(row.rechecks.min(own.len()));
            let time = time_for_one.mul_f64(own.len() as f64 / row.entries as f64);
            let is_left_out = left < row.scripts();
            left = left.saturating_sub(row.scripts());
            if is_left_out || !rechecks.iter().all(Reply::succeeded) {
                row.command.into_iter().for_each(StagedCommand::discard);
                result.misprediction = Some(match is_left_out {
                    true => "the run was interrupted",
                    false => "a command has changed what later states were planned on",
                });
            } else if let Some(staged) = row.command {
                self.conclude_command(&mut result, staged, own, row.before_edits, time);
            } else {
                self.conclude_edits(&mut result, host, &row, own, time).await?;
            }
        }
        rows.flat_map(|row| row.command).for_each(StagedCommand::discard);
        let is_whole = result.misprediction.is_none() && result.rest.is_none();
        result.read = (is_whole && rest.len() == self.reads.len()).then(|| rest.to_vec());
        Ok(result)
    }

    async fn scripts(&mut self, host: &Host) -> Result<(Vec<Script>, Vec<Row>), Error> {
        let editor = Editor::new(host);
        let (mut scripts, mut rows) = (Vec::new(), Vec::new());
        let merges = |one: &BatchEntry, next: &BatchEntry| one.can_merge && next.can_merge;
        for row in self.entries.make_contiguous().chunk_by(merges) {
            let (start, mut command) = (scripts.len(), None);
            let (mut edits, mut turns) = (Vec::new(), Vec::new());
            let rechecks = row.iter().flat_map(|entry| entry.rechecks.iter().cloned());
            scripts.extend(
                rechecks.map(|it| if self.follows_commands { it } else { it.after_commands() }),
            );
            let rechecks = scripts.len() - start;
            for BatchEntry { prediction, triggers, turn, .. } in row {
                // A command that depends on a guard must follow it at once.
                scripts.extend(triggers.iter().cloned().chain(prediction.test_scripts()));
                edits.extend_from_slice(&prediction.edits);
                turns.resize(edits.len(), turn.clone());
                if let Some(own) = &prediction.command {
                    let staged = own.stage(host).await?;
                    scripts.push(match prediction.has_tests() {
                        true => staged.script().if_last_failed(),
                        false => staged.script(),
                    });
                    scripts.extend_from_slice(&own.checks);
                    command = Some(staged);
                }
            }
            let (request, before_edits) =
                (editor.request_in_turns(&edits, &turns), scripts.len() - start - rechecks);
            scripts.extend_from_slice(&request.scripts);
            if let Some(first) = scripts.get_mut(start).filter(|_| !row[0].continues_state) {
                *first = first.clone().beginning_step();
            }
            rows.push(Row { entries: row.len(), rechecks, before_edits, request, command });
        }
        let reads = self.reads.iter().cloned();
        scripts.extend(reads.map(|script| script.read_only().tolerated().beginning_step()));
        Ok((scripts, rows))
    }

    /// The command's script and its checks are the last of `length`.
    fn conclude_command(
        &mut self,
        result: &mut BatchResult,
        staged: StagedCommand,
        replies: &[Reply],
        length: usize,
        time: Duration,
    ) {
        let Some(mut entry) = self.entries.pop_front() else { return };
        let checks = entry.prediction.command.as_ref().map_or(0, |it| it.checks.len());
        let reply = replies.get(length - checks - 1);
        let is_due = entry.prediction.calls_for_command(entry.test_replies(replies));
        if is_due && reply.is_some_and(StagedCommand::was_deferred) {
            staged.discard();
            entry.prediction.drop_tests();
            (entry.rechecks, entry.triggers) = Default::default();
            self.entries.push_front(entry);
            result.rest = Some(self.take_rest());
        } else if let Some(command) = entry.prediction.command.take().filter(|_| is_due) {
            let is_confirmed = (length - checks - 1..length)
                .all(|index| replies.get(index).is_some_and(Reply::succeeded));
            result.entries.push((
                EntryResult::Command { command, staged: staged.into(), is_confirmed },
                time,
            ));
            match is_confirmed {
                true => {}
                false if checks > 0 => {
                    result.misprediction = Some("a new user is not as predicted")
                }
                false => result.rest = Some(self.take_rest()),
            }
        } else {
            staged.discard();
            result.add(entry, replies, None, time);
            if result.misprediction.is_none() && !reply.is_some_and(Reply::succeeded) {
                result.rest = Some(self.take_rest());
            }
        }
    }

    fn take_rest(&mut self) -> Self {
        let (entries, reads) = (std::mem::take(&mut self.entries), self.reads.clone());
        Self { entries, reads, follows_commands: true, ..Self::default() }
    }

    async fn conclude_edits(
        &mut self,
        result: &mut BatchResult,
        host: &Host,
        row: &Row,
        replies: &[Reply],
        time: Duration,
    ) -> Result<(), Error> {
        let edit_replies = replies.get(row.before_edits..).unwrap_or_default();
        let mut failure = row.request.conclude(host, edit_replies).await?;
        if let Some(EditFailure { reached, .. }) = failure.take_if(|_| row.entries > 1) {
            let edits = self.entries.iter().flat_map(|it| &it.prediction.edits).take(reached);
            let mut removals: Vec<_> = edits.map(Edit::removal).collect();
            removals.reverse();
            host.session()
                .perform(&Editor::new(&host.unrecorded()).request(&removals).scripts)
                .await?;
            result.misprediction = Some("one of the new files from here on could not be written");
            result.merge_failed = true;
            return Ok(());
        }
        for entry in self.entries.drain(..row.entries) {
            result.add(entry, replies, failure.take(), time);
        }
        Ok(())
    }
}

impl BatchEntry {
    fn test_replies<'r>(&self, replies: &'r [Reply]) -> &'r [Reply] {
        replies.get(self.triggers.len()..).unwrap_or_default()
    }
}

impl BatchResult {
    fn add(
        &mut self,
        mut entry: BatchEntry,
        replies: &[Reply],
        failure: Option<EditFailure>,
        time: Duration,
    ) {
        let confirmed = entry.prediction.confirm(entry.test_replies(replies));
        let (result, reason) = match (confirmed, failure) {
            (Ok(outcome), None) => (EntryResult::Confirmed(outcome), None),
            (Ok(outcome), Some(failure)) => {
                let error = failure.into_error(&entry.prediction.edits, &outcome.changes);
                let reason = match error {
                    push_modules::Error::Stale(_) => "a file has changed since it was read",
                    _ => "an edit failed",
                };
                (EntryResult::Failed(error), Some(reason))
            }
            (Err(verdicts), _) => {
                (EntryResult::Undecided(verdicts), Some("a guard did not skip its state"))
            }
        };
        self.misprediction = self.misprediction.or(reason);
        self.entries.push((result, time));
    }
}
