//! The turns of several states as one request, which the host stops at the first surprise.

use std::time::Instant;

use push_modules::{Edit, Editor, Host, Outcome};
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
}

#[derive(Default)]
pub(super) struct Settlement {
    pub(super) fates: Vec<(Entry, Fate)>,
    pub(super) was_surprised: bool,
    /// Whether edits that the facts have taken as made were not.
    pub(super) dropped_edits: bool,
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
    edits: usize,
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
            let own = rest
                .split_off(..rest.len().min(part.before_edits + part.edits))
                .unwrap_or_default();
            let mut row: Vec<Entry> = entries.by_ref().take(part.entries).collect();
            let failure = part.failure(own);
            if failure.is_some() && row.len() > 1 && !settlement.was_surprised {
                let removals: Vec<_> =
                    row.iter().flat_map(|entry| &entry.sketch.edits).map(Edit::removal).collect();
                host.session().perform(&Editor::new(host).scripts(&removals)).await?;
                (settlement.was_surprised, settlement.merge_failed) = (true, true);
            }
            for entry in &mut row {
                entry.timing.duration +=
                    time_for_one.mul_f64(own.len() as f64 / part.entries as f64);
            }
            row.into_iter().for_each(|entry| settlement.add(entry, own, failure.as_deref()));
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
            let edits = editor.scripts(&edits);
            parts.push(Part {
                entries: row.len(),
                before_edits: scripts.len() - start,
                edits: edits.len(),
            });
            scripts.extend(edits);
        }
        (scripts, parts)
    }
}

impl Part {
    /// Why its edits were not all made, if they were not.
    fn failure(&self, replies: &[Reply]) -> Option<String> {
        let edits = replies.get(self.before_edits..).unwrap_or_default();
        let unconfirmed =
            || (edits.len() < self.edits).then(|| "the host did not confirm the change".to_owned());
        Editor::failure(edits).or_else(unconfirmed)
    }
}

impl Settlement {
    fn add(&mut self, mut entry: Entry, replies: &[Reply], failure: Option<&str>) {
        let fate = if self.was_surprised {
            Fate::Reopened(Vec::new())
        } else {
            match (entry.sketch.judge(replies), failure) {
                (Ok(outcome), None) => Fate::Finished(outcome),
                (Ok(_), Some(reason)) => Fate::Finished(Outcome::failed(reason)),
                (Err(verdicts), _) => Fate::Reopened(verdicts),
            }
        };
        self.was_surprised |= failure.is_some() || matches!(fate, Fate::Reopened(_));
        self.dropped_edits |= self.was_surprised && !entry.sketch.edits.is_empty();
        self.fates.push((entry, fate));
    }
}
