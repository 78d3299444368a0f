use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use push_executor::{HostReport, Job, Summary, Value, map};

use super::{Reporter, summary};
use crate::page::{acts_on_terminals, count};
use crate::terminal::Terminal;

/// Hosts are held back to be printed in roster order, but not at any price in memory.
const MAX_HELD_BYTES: usize = 16 << 20;

/// One object, keyed by host.
#[derive(Default)]
pub(super) struct Json {
    is_call: bool,
    verbose: bool,
    positions: HashMap<Arc<str>, usize>,
    held: BTreeMap<Option<usize>, String>,
    held_bytes: usize,
    has_begun: bool,
}

impl Json {
    pub(super) fn new(is_call: bool, verbose: bool) -> Self {
        Self {
            is_call,
            verbose,
            ..Self::default()
        }
    }

    fn flush(&mut self, terminal: &Terminal) {
        let mut text = String::with_capacity(self.held_bytes + 2 * self.held.len());
        for member in std::mem::take(&mut self.held).into_values() {
            text += if self.has_begun { ",\n" } else { "{\n" };
            text += &member;
            self.has_begun = true;
        }
        self.held_bytes = 0;
        terminal.result(&text);
    }
}

impl Reporter for Json {
    fn start(&mut self, _: &Job, hosts: &[Arc<str>]) {
        self.positions = hosts.iter().cloned().zip(0..).collect();
    }

    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let HostReport { host, outcome, .. } = report;
        if self.verbose {
            terminal.notice(format_args!(
                "{host}: {}",
                count(report.round_trips, "round trip")
            ));
        }
        let member = member(
            host,
            if self.is_call {
                outcome.to_return()
            } else {
                outcome.to_value()
            },
        );
        self.held_bytes += member.len();
        self.held.insert(self.positions.get(host).copied(), member);
        if self.held_bytes > MAX_HELD_BYTES {
            self.flush(terminal);
        }
    }

    fn finish(&mut self, summary: &Summary, terminal: &Terminal) {
        self.flush(terminal);
        terminal.result(if self.has_begun { "\n}\n" } else { "{}\n" });
        summary::mention_trouble(summary, terminal);
    }

    fn never_started(&mut self, terminal: &Terminal) {
        terminal.result("{}\n");
    }
}

/// `"host": value`, indented to stand in the outer object.
pub(crate) fn member(host: &str, value: Value) -> String {
    // Writing to a string fails only on a key that is not text, and `Map` leaves none.
    let object = serde_json::to_string_pretty(&map! { host => value }).unwrap_or_default();
    let member = object
        .strip_prefix("{\n")
        .and_then(|rest| rest.strip_suffix("\n}"));
    // JSON allows some characters in strings that terminals obey.
    let mut escaped = String::with_capacity(object.len());
    for c in member.unwrap_or_default().chars() {
        if c > '~' && acts_on_terminals(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
