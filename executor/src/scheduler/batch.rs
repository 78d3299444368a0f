//! The guards and edits of several states as one request. The host stops at the first misprediction.

use std::time::{Duration, Instant};

use push_modules::{Edit, EditFailure, EditRequest, Editor, Host, StateReturn};
use push_transport::{Error, Reply, Script};

use super::prediction::Prediction;

/// A batch is sent once it writes this much, which bounds the memory for one host.
const LARGEST_REQUEST: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<BatchEntry>,
    size: u64,
    needs_host: bool,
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
    /// It has no outcome yet. These of its guards' tests have run: none, if the host stopped earlier.
    Undecided(Vec<bool>),
}

#[derive(Default)]
pub(super) struct BatchResult {
    /// One for each entry, with its share of the request's time.
    pub(super) entries: Vec<(EntryResult, Duration)>,
    /// The entry at which the host stopped, and why.
    pub(super) misprediction: Option<(usize, &'static str)>,
    /// Edits that the facts have taken as made were not, or a state's guards have run since.
    pub(super) outdates_facts: bool,
    /// Merged entries failed and were undone. Only apart can they show which was at fault.
    pub(super) merge_failed: bool,
}

/// One entry, or a row of merged ones, and how many scripts it takes.
struct Row {
    entries: usize,
    before_edits: usize,
    request: EditRequest,
}

impl Batch {
    pub(super) fn push(&mut self, entry: BatchEntry) {
        self.size += entry.prediction.edits.iter().map(Edit::size).sum::<u64>();
        self.needs_host |= entry.prediction.needs_host();
        self.entries.push(entry);
    }

    pub(super) fn needs_host(&self) -> bool {
        self.needs_host
    }

    pub(super) fn is_full(&self) -> bool {
        self.size >= LARGEST_REQUEST
    }

    pub(super) async fn send(self, host: &Host) -> Result<BatchResult, Error> {
        let (scripts, rows) = self.scripts(host);
        let sent = Instant::now();
        let replies = host.session().perform(&scripts).await?;
        let time_for_one = sent.elapsed().div_f64(replies.len().max(1) as f64);

        let mut result = BatchResult::default();
        let (mut entries, mut rest) = (self.entries.into_iter(), replies.as_slice());
        for row in rows {
            let length = row.before_edits + row.request.scripts.len();
            let own = rest.split_off(..rest.len().min(length)).unwrap_or_default();
            let predictions: Vec<_> =
                entries.by_ref().take(row.entries).map(|entry| entry.prediction).collect();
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
            let time = time_for_one.mul_f64(own.len() as f64 / row.entries as f64);
            predictions.into_iter().for_each(|it| result.add(it, own, failure.take(), time));
        }
        Ok(result)
    }

    fn scripts(&self, host: &Host) -> (Vec<Script>, Vec<Row>) {
        let editor = Editor::new(host);
        let (mut scripts, mut rows) = (Vec::new(), Vec::new());
        for row in self.entries.chunk_by(|one, next| one.can_merge && next.can_merge) {
            let (start, mut edits) = (scripts.len(), Vec::new());
            for BatchEntry { prediction, triggers, .. } in row {
                scripts.extend(prediction.test_scripts().chain(triggers.iter().cloned()));
                edits.extend_from_slice(&prediction.edits);
            }
            let (request, before_edits) = (editor.request(&edits), scripts.len() - start);
            scripts.extend_from_slice(&request.scripts);
            rows.push(Row { entries: row.len(), before_edits, request });
        }
        (scripts, rows)
    }
}

impl BatchResult {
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
                (EntryResult::Undecided(verdicts), Some("a guard did not skip its state"))
            }
        };
        self.misprediction = self.misprediction.or(reason.map(|it| (self.entries.len(), it)));
        self.outdates_facts |= self.misprediction.is_some() && !prediction.edits.is_empty();
        self.entries.push((result, time));
    }
}
