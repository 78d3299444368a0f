//! The turns of several states as one request, which the host stops at the first surprise.

use std::time::Instant;

use push_modules::{Editor, Host, Outcome};
use push_transport::{Error, Reply, Script};

use super::ledger::Timing;
use super::sketch::Sketch;

/// A batch is sent once it holds this much, which bounds the memory for one host.
const LARGEST_REQUEST: usize = 1 << 20;

/// A step that has been taken on an assumption.
pub(super) struct Entry {
    pub(super) step: usize,
    pub(super) ran: bool,
    pub(super) timing: Timing,
    assumed: Vec<bool>,
    note_scripts: usize,
    edit_scripts: usize,
    outcome: Option<Outcome>,
    otherwise: Option<Outcome>,
}

pub(super) enum Fate {
    Finished(Outcome),
    /// The step must be taken again, knowing these further verdicts of its guards' tests.
    Reopened(Vec<bool>),
}

pub(super) struct Settlement {
    pub(super) fates: Vec<(Entry, Fate)>,
    pub(super) was_surprised: bool,
    /// Whether edits that the facts have taken as made were not.
    pub(super) dropped_edits: bool,
}

pub(super) struct Batch<'h> {
    host: &'h Host,
    editor: Editor<'h>,
    entries: Vec<Entry>,
    scripts: Vec<Script>,
    size: usize,
}

impl<'h> Batch<'h> {
    pub(super) fn new(host: &'h Host) -> Self {
        Self {
            host,
            editor: Editor::new(host),
            entries: Vec::new(),
            scripts: Vec::new(),
            size: 0,
        }
    }

    /// `notes` are run before the edits, and may fail.
    pub(super) fn push(
        &mut self,
        step: usize,
        sketch: Sketch,
        notes: Vec<Script>,
        ran: bool,
        timing: Timing,
    ) {
        let Sketch {
            tests,
            edits,
            outcome,
            otherwise,
        } = sketch;
        let first = self.scripts.len();
        let assumed: Vec<bool> = tests.iter().map(|(_, assumed)| *assumed).collect();
        self.scripts.extend(
            tests
                .into_iter()
                .map(|(test, assumed)| if assumed { test } else { test.negated() })
                .map(Script::read_only),
        );
        if otherwise.is_some() {
            let last = self.scripts.pop();
            self.scripts.extend(last.map(Script::tolerated));
        }
        let note_scripts = notes.len();
        self.scripts.extend(notes);
        self.scripts.extend(self.editor.scripts(&edits));
        self.size += self.scripts[first..]
            .iter()
            .map(Script::size)
            .sum::<usize>();
        let edit_scripts = self.scripts.len() - first - assumed.len() - note_scripts;
        self.entries.push(Entry {
            step,
            ran,
            timing,
            assumed,
            note_scripts,
            edit_scripts,
            outcome,
            otherwise,
        });
    }

    /// Whether to send it now: it needs nothing from the host, or is as long as it should get.
    pub(super) fn is_due(&self, most_steps: usize) -> bool {
        self.scripts.is_empty() || self.entries.len() >= most_steps || self.size >= LARGEST_REQUEST
    }

    /// The step that the host would be busy with first.
    pub(super) fn first_with_work(&self) -> Option<usize> {
        self.entries
            .iter()
            .find(|entry| entry.scripts() > 0)
            .map(|entry| entry.step)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn steps(self) -> impl Iterator<Item = usize> {
        self.entries.into_iter().map(|entry| entry.step)
    }

    pub(super) async fn send(self) -> Result<Settlement, Error> {
        let sent = Instant::now();
        let replies = self.host.session().perform(&self.scripts).await?;
        let share = sent.elapsed().div_f64(replies.len().max(1) as f64);

        let mut settlement = Settlement {
            fates: Vec::new(),
            was_surprised: false,
            dropped_edits: false,
        };
        let mut rest = replies.as_slice();
        for mut entry in self.entries {
            let own = rest
                .split_off(..entry.scripts().min(rest.len()))
                .unwrap_or_default();
            entry.timing.duration += share.mul_f64(own.len() as f64);
            let (fate, as_assumed) = if settlement.was_surprised {
                (Fate::Reopened(Vec::new()), false)
            } else {
                entry.judge(own)
            };
            settlement.was_surprised |= !as_assumed;
            settlement.dropped_edits |= !as_assumed && entry.edit_scripts > 0;
            settlement.fates.push((entry, fate));
        }
        Ok(settlement)
    }
}

impl Entry {
    fn scripts(&self) -> usize {
        self.assumed.len() + self.note_scripts + self.edit_scripts
    }

    /// Its fate, and whether later steps were right to count on it.
    fn judge(&mut self, replies: &[Reply]) -> (Fate, bool) {
        let (tests, rest) = replies.split_at(self.assumed.len().min(replies.len()));
        let edits = rest.get(self.note_scripts..).unwrap_or_default();
        let wrong = tests.iter().position(|reply| !reply.succeeded());
        let outcome = match wrong {
            Some(wrong) if wrong + 1 == self.assumed.len() => self.otherwise.take(),
            None if tests.len() == self.assumed.len() => self.outcome.take(),
            _ => None,
        };
        let Some(outcome) = outcome else {
            let verdicts = self
                .assumed
                .iter()
                .zip(tests)
                .map(|(assumed, reply)| *assumed == reply.succeeded());
            return (Fate::Reopened(verdicts.collect()), false);
        };
        match Editor::failure(edits) {
            Some(reason) => (Fate::Finished(Outcome::failed(reason)), false),
            None if edits.len() < self.edit_scripts => (
                Fate::Finished(Outcome::failed("the host did not confirm the change")),
                false,
            ),
            None => (Fate::Finished(outcome), true),
        }
    }
}
