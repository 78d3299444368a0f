//! The guards, edits and commands of several states as one request. The host stops at the first misprediction.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use push_modules::{BatchedCommand, Edit, EditFailure, EditRequest, Editor, Host, StateReturn};
use push_transport::{Error, Reply, Script, StagedCommand};
use tokio_util::sync::CancellationToken;

use super::prediction::Prediction;

/// A batch is sent once it writes this much, which bounds the memory for one host.
const LARGEST_REQUEST: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<BatchEntry>,
    size: u64,
    needs_host: bool,
    /// By the entry whose command they follow.
    rechecks: HashMap<usize, Vec<Script>>,
}

pub(super) struct BatchEntry {
    pub(super) prediction: Prediction,
    /// They store the triggers that the edits fire. They run first, and may fail.
    pub(super) triggers: Vec<Script>,
    /// All that it does is write new files, which can be undone. So a row of such entries can
    /// succeed or fail as one, and go as one archive, which takes far fewer processes.
    pub(super) can_merge: bool,
}

pub(super) enum EntryResult {
    Confirmed(StateReturn),
    /// An edit failed, or its precondition did.
    Failed(push_modules::Error),
    /// Its command has the outcome, and may still be running.
    Command(Box<(BatchedCommand, StagedCommand)>),
    /// It has no outcome yet. These of its guards' tests have run: none, if the host stopped earlier.
    Undecided(Vec<bool>),
}

#[derive(Default)]
pub(super) struct BatchResult {
    /// One for each entry, with its share of the request's time.
    pub(super) entries: Vec<(EntryResult, Duration)>,
    /// The entry at which the host stopped, and why.
    pub(super) misprediction: Option<(usize, &'static str)>,
    /// Edits that the facts have taken as made were not, or guards or commands have run since.
    pub(super) outdates_facts: bool,
    /// Merged entries failed and were undone. Only apart can they show which was at fault.
    pub(super) merge_failed: bool,
}

/// One entry, or a row of merged ones, and how many scripts it takes.
struct Row {
    entries: usize,
    before_edits: usize,
    request: EditRequest,
    /// With the place of its script, which the rechecks follow.
    command: Option<(usize, StagedCommand)>,
}

impl Batch {
    pub(super) fn push(&mut self, entry: BatchEntry) {
        self.size += entry.prediction.edits.iter().map(Edit::size).sum::<u64>();
        self.needs_host |= entry.prediction.needs_host();
        self.entries.push(entry);
    }

    /// Puts them behind the last command.
    pub(super) fn add_rechecks(&mut self, scripts: Vec<Script>) {
        let last = self.entries.iter().rposition(|entry| entry.prediction.command.is_some());
        self.rechecks.extend(last.map(|index| (index, scripts)));
    }

    pub(super) fn needs_host(&self) -> bool {
        self.needs_host
    }

    pub(super) fn is_full(&self) -> bool {
        self.size >= LARGEST_REQUEST
    }

    /// With commands in it, `stop` ends it between two states.
    pub(super) async fn send(
        mut self,
        host: &Host,
        stop: &CancellationToken,
    ) -> Result<BatchResult, Error> {
        let (scripts, rows) = self.scripts(host).await?;
        let sent = Instant::now();
        let (replies, mut left) = match rows.iter().any(|row| row.command.is_some()) {
            true => host.session().perform_until(&scripts, stop).await?,
            false => (host.session().perform(&scripts).await?, scripts.len()),
        };
        let in_commands: Duration =
            rows.iter().filter_map(|row| Some(row.command.as_ref()?.1.time_so_far())).sum();
        let time_for_one =
            sent.elapsed().saturating_sub(in_commands).div_f64(replies.len().max(1) as f64);

        let mut result = BatchResult::default();
        let (mut entries, mut rest) = (self.entries.into_iter(), replies.as_slice());
        for row in rows {
            let length = row.before_edits + row.request.scripts.len();
            if left < length && result.misprediction.is_none() {
                result.misprediction = Some((result.entries.len(), "the run was interrupted"));
            }
            left = left.saturating_sub(length);
            let own = rest.split_off(..rest.len().min(length)).unwrap_or_default();
            let mut predictions: Vec<_> =
                entries.by_ref().take(row.entries).map(|entry| entry.prediction).collect();
            let time = time_for_one.mul_f64(own.len() as f64 / row.entries as f64);
            if let Some((place, staged)) = row.command
                && let Some(prediction) = predictions.pop()
            {
                result.add_command(prediction, staged, own, place..length, time);
                continue;
            }
            let mut failure = None;
            if result.misprediction.is_none() {
                let replies = own.get(row.before_edits..).unwrap_or_default();
                failure = row.request.conclude(host, replies).await?;
            }
            if let Some(EditFailure { reached, .. }) = failure.take_if(|_| row.entries > 1) {
                let edits = predictions.iter().flat_map(|it| &it.edits).take(reached);
                let removals: Vec<_> = edits.map(Edit::removal).collect();
                host.session().perform(&Editor::new(host).request(&removals).scripts).await?;
                let reason = "one of the new files from here on could not be written";
                result.misprediction = Some((result.entries.len(), reason));
                result.merge_failed = true;
            }
            predictions.into_iter().for_each(|it| result.add(it, own, failure.take(), time));
        }
        Ok(result)
    }

    async fn scripts(&mut self, host: &Host) -> Result<(Vec<Script>, Vec<Row>), Error> {
        let editor = Editor::new(host);
        let (mut scripts, mut rows, mut index) = (Vec::new(), Vec::new(), 0);
        for row in self.entries.chunk_by(|one, next| one.can_merge && next.can_merge) {
            let (start, mut edits, mut command) = (scripts.len(), Vec::new(), None);
            for BatchEntry { prediction, triggers, .. } in row {
                scripts.extend(prediction.test_scripts().chain(triggers.iter().cloned()));
                edits.extend_from_slice(&prediction.edits);
                if let Some(own) = &prediction.command {
                    let (place, staged) = (scripts.len() - start, own.stage(host).await?);
                    scripts.push(if prediction.has_tests() {
                        staged.script().if_last_failed()
                    } else {
                        staged.script()
                    });
                    scripts.extend(self.rechecks.remove(&index).unwrap_or_default());
                    command = Some((place, staged));
                }
                index += 1;
            }
            let (request, before_edits) = (editor.request(&edits), scripts.len() - start);
            scripts.extend_from_slice(&request.scripts);
            if let Some(first) = scripts.get_mut(start) {
                *first = first.clone().beginning_step();
            }
            rows.push(Row { entries: row.len(), before_edits, request, command });
        }
        Ok((scripts, rows))
    }
}

impl BatchResult {
    /// `places` are those of its command's script and of the rechecks, among its own.
    fn add_command(
        &mut self,
        mut prediction: Prediction,
        staged: StagedCommand,
        replies: &[Reply],
        places: Range<usize>,
        time: Duration,
    ) {
        let reply = replies.get(places.start);
        let is_due = self.misprediction.is_none()
            && prediction.calls_for_command(replies)
            && !reply.is_some_and(StagedCommand::was_deferred);
        let reason = match reply {
            Some(reply) if !reply.succeeded() => "its command failed, or is not done",
            _ => "a command has changed what later states were planned on",
        };
        let has_stopped =
            !replies.get(places).is_some_and(|replies| replies.iter().all(Reply::succeeded));
        let index = self.entries.len();
        match prediction.command.take().filter(|_| is_due) {
            Some(command) => {
                self.outdates_facts = true;
                self.entries.push((EntryResult::Command(Box::new((command, staged))), time));
            }
            None => {
                staged.discard();
                let was_deferred = reply.is_some_and(StagedCommand::was_deferred);
                prediction.outcome.take_if(|_| was_deferred);
                self.add(prediction, replies, None, time);
            }
        }
        if has_stopped && self.misprediction.is_none() {
            (self.misprediction, self.outdates_facts) = (Some((index, reason)), true);
        }
    }

    fn add(
        &mut self,
        mut prediction: Prediction,
        replies: &[Reply],
        failure: Option<EditFailure>,
        time: Duration,
    ) {
        let confirmed = self.misprediction.is_none().then(|| prediction.confirm(replies));
        let (result, reason) = match (confirmed, failure) {
            (None, _) => (EntryResult::Undecided(Vec::new()), None),
            (Some(Ok(outcome)), None) => (EntryResult::Confirmed(outcome), None),
            (Some(Ok(outcome)), Some(failure)) => {
                let error = failure.into_error(&prediction.edits, &outcome.changes);
                let reason = match error {
                    push_modules::Error::Stale(_) => "a file has changed since it was read",
                    _ => "an edit failed",
                };
                (EntryResult::Failed(error), Some(reason))
            }
            (Some(Err(verdicts)), _) => {
                self.outdates_facts = true;
                (
                    EntryResult::Undecided(verdicts),
                    Some("a guard did not skip its state, or the request ran out of time"),
                )
            }
        };
        self.misprediction = self.misprediction.or(reason.map(|it| (self.entries.len(), it)));
        self.outdates_facts |= self.misprediction.is_some() && !prediction.edits.is_empty();
        self.entries.push((result, time));
    }
}
