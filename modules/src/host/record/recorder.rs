//! Writing a run's log. Nothing here waits for the host, and a log that cannot be written stops nothing.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;
use push_compiler::Graph;
use push_transport::Script;

use super::{Entry, FORMAT, HISTORY, Header, Line, Part, Provenance, Turn};
use crate::fs::bytes;
use crate::host::Host;

pub(crate) struct Recorder {
    /// What the log's file is named after.
    run: String,
    header: Header,
    first_line: String,
    counter: AtomicUsize,
    has_log: AtomicBool,
    /// The changes that have been made, and that nobody has taken yet.
    made: Mutex<Vec<(Option<Turn>, Entry)>>,
    /// The lines that were not written ahead of their change. The end of the run sends them all.
    late: Mutex<String>,
}

impl Recorder {
    pub(crate) fn next_number(&self) -> usize {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }

    fn call(&self, function: &'static str) -> Script {
        self.has_log.store(true, Ordering::Relaxed);
        Script::call(&HISTORY, function).args([&self.run, &self.first_line])
    }

    /// Copies `paths`, which are in one folder, to a folder of this `name`. Without their size
    /// there must be one path, which the host measures.
    pub(crate) fn keeping(&self, name: &str, size: Option<u64>, paths: &[&Path]) -> Script {
        let kibibytes = size.map(|size| size.div_ceil(1024).to_string()).unwrap_or_default();
        let script = self.call("history_keep").args([name, &kibibytes]);
        script.args(paths.iter().map(|path| bytes(path)))
    }

    /// Has `commit` write its entries ahead, and then print the fingerprint of a path.
    pub(crate) fn around(
        &self,
        host: &Host,
        commit: Script,
        entries: &[(Option<Turn>, Entry)],
        fingerprinted: Option<&Path>,
    ) -> Script {
        let number = self.next_number();
        let script = self.call("history_change").arg(number.to_string());
        let path = fingerprinted.map(bytes).unwrap_or_default();
        script.arg(change(host, number, entries)).arg(path).wrapping(commit)
    }

    pub(crate) fn confirm(&self, entries: impl IntoIterator<Item = (Option<Turn>, Entry)>) {
        self.made.lock().extend(entries);
    }

    pub(crate) fn take_made(&self) -> Vec<(Option<Turn>, Entry)> {
        std::mem::take(&mut self.made.lock())
    }
}

fn change(host: &Host, number: usize, entries: &[(Option<Turn>, Entry)]) -> String {
    let turn_of = |(turn, _): &&(Option<Turn>, Entry)| turn.as_ref().map(Turn::number);
    let rows = entries.iter().chunk_by(turn_of);
    let parts = rows.into_iter().map(|(turn, row)| {
        let row = row.collect_vec();
        let origin = row[0].0.as_ref().map(|turn| turn.origin(host).clone()).unwrap_or_default();
        let entries = row.iter().map(|(_, entry)| entry.clone()).collect();
        Part { turn: turn.unwrap_or(number), origin, entries }
    });
    Line::Change { number, parts: parts.collect() }.encode()
}

impl Host {
    /// The same host, whose changes go into its history. `command` is such as `apply`.
    #[must_use]
    pub fn recording(self, job: &str, command: &str, provenance: Provenance) -> Self {
        let header = Header {
            format: FORMAT,
            job: job.to_owned(),
            host: self.renderer.id().to_owned(),
            command: command.to_owned(),
            time: jiff::Timestamp::now().as_second(),
            provenance,
        };
        let recorder = Recorder {
            run: format!("{:08x}.{job}", rand::random::<u32>()),
            first_line: Line::Run(header.clone()).encode(),
            header,
            counter: AtomicUsize::new(0),
            has_log: AtomicBool::new(false),
            made: Mutex::default(),
            late: Mutex::default(),
        };
        Self { recorder: Some(recorder.into()), ..self }
    }

    /// For the steps of a change that is recorded as a whole, or that takes back one that failed.
    #[must_use]
    pub fn unrecorded(&self) -> Self {
        Self { recorder: None, ..self.clone() }
    }

    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    /// `None` if nothing is recorded. Turns must be begun in the order of their changes.
    pub fn begin_turn(&self, graph: &Arc<Graph>, chunk: usize) -> Option<Turn> {
        Some(Turn::new(self.recorder()?.next_number(), graph.clone(), chunk))
    }

    #[must_use]
    pub fn in_turn(&self, turn: Option<Turn>) -> Self {
        Self { turn, ..self.clone() }
    }

    pub(crate) fn turn(&self) -> Option<&Turn> {
        self.turn.as_ref()
    }

    /// Records changes that have been made.
    pub(crate) fn record(&self, entries: impl IntoIterator<Item = Entry>) {
        let entries = entries.into_iter().map(|entry| (self.turn.clone(), entry)).collect_vec();
        let Some(recorder) = self.recorder().filter(|_| !entries.is_empty()) else { return };
        let number = recorder.next_number();
        let done = Line::Done { number, fingerprint: String::new() }.encode();
        let lines = change(self, number, &entries) + &done;
        if !matches!(entries[..], [(_, Entry::NoInverse)]) {
            self.session.send_and_forget(recorder.call("history_append").arg(&lines));
        }
        *recorder.late.lock() += &lines;
        recorder.confirm(entries);
    }

    /// Records that a function was called, unless its changes are all in the log already.
    pub fn record_call(&self, function: &str) {
        let records_itself =
            ["cp.", "file.", "pkg.", "ssh."].iter().any(|it| function.starts_with(it));
        if !records_itself || self.recorder().is_some_and(|it| it.made.lock().is_empty()) {
            self.record([Entry::NoInverse]);
        }
    }

    /// Ends the log and tells syslog, if the run has changed anything.
    pub fn close_record(&self) {
        let Some(recorder) = self.recorder() else { return };
        let late = std::mem::take(&mut *recorder.late.lock());
        if late.is_empty() && !recorder.has_log.load(Ordering::Relaxed) {
            return;
        }
        let Header { job, command, provenance, .. } = &recorder.header;
        let mut message = format!("job {job}: {command} by {}", provenance.user);
        message.extend(provenance.commit.iter().map(|commit| format!(" at commit {commit}")));
        message.extend(provenance.dirty.then_some(" (dirty)"));
        let script = recorder.call("history_close").arg(late + &Line::End.encode());
        self.session.send_before_closing(script.arg(message.replace(char::is_control, " ")));
    }
}
