//! The guards, edits and commands of several states as one request. The host stops at the first misprediction.

mod answers;

use std::collections::VecDeque;
use std::time::Instant;

use push_modules::{Edit, EditRequest, Editor, Host, Turn};
use push_transport::{Error, Script, StagedCommand};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use super::prediction::Prediction;
use answers::Event;
pub(super) use answers::{Answers, EntryResult};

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

    /// Gives the request, which must be polled to its end, and what comes of it meanwhile. With
    /// commands or guards in the batch, `stop` ends it between two states.
    pub(super) async fn send<'h>(
        mut self,
        host: &'h Host,
        stop: Option<&'h CancellationToken>,
    ) -> Result<(impl Future<Output = ()> + use<'h>, Answers<'h>), Error> {
        let (scripts, rows) = self.scripts(host).await?;
        let may_be_slow = self.follows_commands
            || rows.iter().any(|row| row.command.is_some())
            || self.entries.iter().any(|entry| entry.prediction.has_tests());
        let (sender, events) = unbounded_channel();
        let request = async move {
            let report = |replies| drop(sender.send(Event::Replies(replies, Instant::now())));
            let stop = stop.filter(|_| may_be_slow);
            let end = host.session().perform_in_steps(&scripts, stop, report).await;
            let _ = sender.send(Event::End(end));
        };
        Ok((request, Answers::new(host, self, rows, events)))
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
}
