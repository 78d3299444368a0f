//! The turns of several states as one request, which the host stops at the first surprise.

use std::time::Instant;

use push_modules::{Edit, EditFailure, EditRequest, Editor, Host, Outcome, Stale};
use push_transport::{Error, Reply, Script};

use super::ledger::Timing;
use super::sketch::Sketch;

/// A batch is sent once it writes this much, which bounds the memory for one host.
const LARGEST_REQUEST: u64 = 1 << 20;

/// A step that has been taken on an assumption.
pub(super) struct Entry {
    pub(super) step: usize,
    pub(super) ran: bool,
    pub(super) timing: Timing,
    pub(super) sketch: Sketch,
    /// Run before the edits; they may fail.
    pub(super) notes: Vec<Script>,
    /// All that it does is write new files, which can be undone. So a row of such entries can
    /// succeed or fail as one, and go as one archive, which takes far fewer processes.
    pub(super) can_merge: bool,
}

pub(super) enum Fate {
    Finished(Outcome),
    /// The step must be taken again, knowing these further verdicts of its guards' tests.
    Reopened(Vec<bool>),
    /// A precondition did not hold, so the step must be planned again.
    Stale(Stale),
}

#[derive(Default)]
pub(super) struct Settlement {
    pub(super) fates: Vec<(Entry, Fate)>,
    pub(super) was_surprised: bool,
    /// Edits that the facts have taken as made were not, or a state's guards have run since.
    pub(super) outdates_facts: bool,
    /// Merged entries failed and were undone. Only apart can they show which was at fault.
    pub(super) merge_failed: bool,
}

#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<Entry>,
    size: u64,
}

/// One entry, or a row of merged ones, and how many scripts it takes.
struct Part {
    entries: usize,
    before_edits: usize,
    request: EditRequest,
}

impl Batch {
    pub(super) fn push(&mut self, entry: Entry) {
        self.size += entry.sketch.edits.iter().map(Edit::size).sum::<u64>();
        self.entries.push(entry);
    }

    /// Whether to send it now: it needs nothing from the host, or is as long as it should get.
    pub(super) fn is_due(&self, most_steps: usize) -> bool {
        self.first_with_work().is_none()
            || self.entries.len() >= most_steps
            || self.size >= LARGEST_REQUEST
    }

    /// The step that the host would be busy with first.
    pub(super) fn first_with_work(&self) -> Option<usize> {
        let has_work =
            |entry: &&Entry| !entry.sketch.tests.is_empty() || !entry.sketch.edits.is_empty();
        self.entries.iter().find(has_work).map(|entry| entry.step)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn steps(self) -> impl Iterator<Item = usize> {
        self.entries.into_iter().map(|entry| entry.step)
    }

    pub(super) async fn send(self, host: &Host) -> Result<Settlement, Error> {
        let (scripts, parts) = self.scripts(host);
        let sent = Instant::now();
        let replies = host.session().perform(&scripts).await?;
        let time_for_one = sent.elapsed().div_f64(replies.len().max(1) as f64);

        let mut settlement = Settlement::default();
        let (mut entries, mut rest) = (self.entries.into_iter(), replies.as_slice());
        for part in parts {
            let length = part.before_edits + part.request.scripts.len();
            let own = rest.split_off(..rest.len().min(length)).unwrap_or_default();
            let mut row: Vec<Entry> = entries.by_ref().take(part.entries).collect();
            let mut failure = None;
            if !settlement.was_surprised {
                let replies = own.get(part.before_edits..).unwrap_or_default();
                failure = part.request.conclude(host, replies).await?;
            }
            if let Some(EditFailure { reached, .. }) = failure.take_if(|_| row.len() > 1) {
                let edits = row.iter().flat_map(|entry| &entry.sketch.edits).take(reached);
                let removals: Vec<_> = edits.map(Edit::removal).collect();
                host.session().perform(&Editor::new(host).request(&removals).scripts).await?;
                (settlement.was_surprised, settlement.merge_failed) = (true, true);
            }
            for entry in &mut row {
                entry.timing.duration +=
                    time_for_one.mul_f64(own.len() as f64 / part.entries as f64);
            }
            row.into_iter().for_each(|entry| settlement.add(entry, own, failure.take()));
        }
        Ok(settlement)
    }

    fn scripts(&self, host: &Host) -> (Vec<Script>, Vec<Part>) {
        let editor = Editor::new(host);
        let (mut scripts, mut parts) = (Vec::new(), Vec::new());
        for row in self.entries.chunk_by(|one, next| one.can_merge && next.can_merge) {
            let start = scripts.len();
            for entry in row {
                scripts.extend(entry.sketch.test_scripts().chain(entry.notes.iter().cloned()));
            }
            let edits: Vec<Edit> =
                row.iter().flat_map(|entry| &entry.sketch.edits).cloned().collect();
            let (request, before_edits) = (editor.request(&edits), scripts.len() - start);
            scripts.extend_from_slice(&request.scripts);
            parts.push(Part { entries: row.len(), before_edits, request });
        }
        (scripts, parts)
    }
}

impl Settlement {
    fn add(&mut self, mut entry: Entry, replies: &[Reply], failure: Option<EditFailure>) {
        let has_failed = failure.is_some();
        let fate = if self.was_surprised {
            Fate::Reopened(Vec::new())
        } else {
            match (entry.sketch.judge(replies), failure) {
                (Ok(outcome), None) => Fate::Finished(outcome),
                (Ok(outcome), Some(failure)) => {
                    match failure.into_error(&entry.sketch.edits, &outcome.changes) {
                        push_modules::Error::Stale(stale) => Fate::Stale(stale),
                        error => Fate::Finished(Outcome::failed(error.to_string())),
                    }
                }
                (Err(verdicts), _) => Fate::Reopened(verdicts),
            }
        };
        self.was_surprised |= has_failed || matches!(fate, Fate::Reopened(_));
        self.outdates_facts |= self.was_surprised && !entry.sketch.edits.is_empty()
            || matches!(&fate, Fate::Reopened(verdicts) if !verdicts.is_empty());
        self.fates.push((entry, fate));
    }
}
