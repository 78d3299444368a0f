//! What the host's replies to a batch say of each of its entries.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use push_modules::{BatchedCommand, Edit, EditFailure, Editor, Host, StateReturn};
use push_transport::{Error, Reply, StagedCommand};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout_at;

use super::{Batch, BatchEntry, Row};

/// How long the result of an entry waits for the end of its request.
const LONGEST_DELAY: Duration = Duration::from_millis(250);

pub(super) enum Event {
    /// The next replies, and when they arrived.
    Replies(Vec<Reply>, Instant),
    /// How many of the scripts an interrupt has left to be run.
    End(Result<usize, Error>),
}

pub(in crate::scheduler) struct Answers<'h> {
    host: &'h Host,
    batch: Batch,
    rows: VecDeque<Row>,
    events: UnboundedReceiver<Event>,
    /// Those of `rows`, and when each arrived.
    replies: VecDeque<(Reply, Instant)>,
    /// How many scripts come before `rows`, and when the last of them ended.
    concluded: usize,
    clock: Instant,
    end: Option<Result<usize, Error>>,
}

pub(in crate::scheduler) enum EntryResult {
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
pub(in crate::scheduler) struct BatchResult {
    /// For the entries that the host has got to, each with the time that it took, its command aside.
    pub(in crate::scheduler) entries: Vec<(EntryResult, Duration)>,
    /// Why the entries after those must be planned again.
    pub(in crate::scheduler) misprediction: Option<&'static str>,
    /// What is left to send, if the host only ran out of time. It holds if all commands succeed.
    pub(in crate::scheduler) rest: Option<Batch>,
    /// The replies to [`Batch::reads`].
    pub(in crate::scheduler) read: Option<Vec<Reply>>,
    /// Merged entries failed and were undone. Only apart can they show which was at fault.
    pub(in crate::scheduler) merge_failed: bool,
    /// The results of further entries will follow.
    pub(in crate::scheduler) is_partial: bool,
}

impl<'h> Answers<'h> {
    pub(super) fn new(
        host: &'h Host,
        batch: Batch,
        rows: Vec<Row>,
        events: UnboundedReceiver<Event>,
    ) -> Self {
        let (rows, replies, clock) = (rows.into(), VecDeque::new(), Instant::now());
        Self { host, batch, rows, events, replies, concluded: 0, clock, end: None }
    }

    /// The results of a quick request come together. Those of a slow one come in parts, and so do
    /// those from before its host was lost.
    pub(in crate::scheduler) async fn next(&mut self) -> Result<BatchResult, Error> {
        self.receive().await;
        let scripts = match &self.end {
            Some(Ok(scripts)) => Some(*scripts),
            Some(Err(error)) if !self.has_answered_row() => return Err(error.clone()),
            _ => None,
        };
        let mut result = BatchResult { is_partial: scripts.is_none(), ..BatchResult::default() };
        while result.misprediction.is_none()
            && result.rest.is_none()
            && (!result.is_partial || self.has_answered_row())
            && let Some(row) = self.rows.pop_front()
        {
            self.concluded += row.scripts();
            if scripts.is_some_and(|scripts| scripts < self.concluded) {
                row.command.into_iter().for_each(StagedCommand::discard);
                result.misprediction = Some("the run was interrupted");
            } else {
                self.conclude(&mut result, row).await?;
            }
        }
        let is_whole = result.misprediction.is_none() && result.rest.is_none();
        result.is_partial &= is_whole;
        if !result.is_partial {
            self.rows.drain(..).flat_map(|row| row.command).for_each(StagedCommand::discard);
            result.read = (is_whole && self.replies.len() == self.batch.reads.len())
                .then(|| self.replies.drain(..).map(|(reply, _)| reply).collect());
        }
        Ok(result)
    }

    /// Until the request ends, or a result has waited long enough.
    async fn receive(&mut self) {
        let mut deadline = None;
        while self.end.is_none() {
            deadline = deadline.or(self.has_answered_row().then(|| Instant::now() + LONGEST_DELAY));
            let event = match deadline {
                None => self.events.recv().await,
                Some(deadline) => match timeout_at(deadline.into(), self.events.recv()).await {
                    Ok(event) => event,
                    Err(_) => return,
                },
            };
            match event {
                Some(Event::Replies(replies, time)) => {
                    self.replies.extend(replies.into_iter().map(|reply| (reply, time)));
                }
                Some(Event::End(end)) => self.end = Some(end),
                None => self.end = Some(Err(Error::Lost("the request was given up".into()))),
            }
        }
    }

    /// The last row does not count, as its result may rest on the reads behind it.
    fn has_answered_row(&self) -> bool {
        self.rows.len() > 1 && self.rows[0].scripts() <= self.replies.len()
    }

    async fn conclude(&mut self, result: &mut BatchResult, row: Row) -> Result<(), Error> {
        let (replies, times): (Vec<_>, Vec<_>) =
            self.replies.drain(..row.scripts().min(self.replies.len())).unzip();
        let began = self.clock;
        self.clock = times.last().copied().unwrap_or(began);
        let time = self.clock - began;
        let (rechecks, own) = replies.split_at(row.rechecks.min(replies.len()));
        if !rechecks.iter().all(Reply::succeeded) {
            row.command.into_iter().for_each(StagedCommand::discard);
            result.misprediction = Some("a command has changed what later states were planned on");
        } else if let Some(staged) = row.command {
            let time = time.saturating_sub(staged.time_so_far());
            self.conclude_command(result, staged, own, row.before_edits, time);
        } else {
            self.conclude_edits(result, &row, own, time.div_f64(row.entries as f64)).await?;
        }
        Ok(())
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
        let Some(mut entry) = self.batch.entries.pop_front() else { return };
        let checks = entry.prediction.command.as_ref().map_or(0, |it| it.checks.len());
        let reply = replies.get(length - checks - 1);
        let is_due = entry.prediction.calls_for_command(entry.test_replies(replies));
        if is_due && reply.is_some_and(StagedCommand::was_deferred) {
            staged.discard();
            entry.prediction.drop_tests();
            (entry.rechecks, entry.triggers) = Default::default();
            self.batch.entries.push_front(entry);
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

    fn take_rest(&mut self) -> Batch {
        let (entries, reads) = (std::mem::take(&mut self.batch.entries), self.batch.reads.clone());
        Batch { entries, reads, follows_commands: true, ..Batch::default() }
    }

    async fn conclude_edits(
        &mut self,
        result: &mut BatchResult,
        row: &Row,
        replies: &[Reply],
        time: Duration,
    ) -> Result<(), Error> {
        let host = self.host;
        let edit_replies = replies.get(row.before_edits..).unwrap_or_default();
        let mut failure = row.request.conclude(host, edit_replies).await?;
        if let Some(EditFailure { reached, .. }) = failure.take_if(|_| row.entries > 1) {
            let edits = self.batch.entries.iter().flat_map(|it| &it.prediction.edits).take(reached);
            let mut removals: Vec<_> = edits.map(Edit::removal).collect();
            removals.reverse();
            host.session()
                .perform(&Editor::new(&host.unrecorded()).request(&removals).scripts)
                .await?;
            result.misprediction = Some("one of the new files from here on could not be written");
            result.merge_failed = true;
            return Ok(());
        }
        for entry in self.batch.entries.drain(..row.entries) {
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
