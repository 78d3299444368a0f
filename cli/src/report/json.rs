use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{HostReport, Summary};

use super::{Kind, Reporter, Subject, summary};
use crate::json::Object;
use crate::page::count;
use crate::terminal::Terminal;

/// One object, keyed by host, in roster order as far as memory allows.
#[derive(Default)]
pub(super) struct Json {
    is_call: bool,
    verbose: bool,
    positions: HashMap<Arc<str>, usize>,
    object: Object,
}

impl Json {
    pub(super) fn new(verbose: bool) -> Self {
        Self { verbose, ..Self::default() }
    }
}

impl Reporter for Json {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], _: &Terminal) {
        self.is_call = subject.kind == Kind::Call;
        self.positions = hosts.iter().cloned().zip(0..).collect();
    }

    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let HostReport { host, outcome, .. } = report;
        if self.verbose {
            terminal.notice(format_args!("{host}: {}", count(report.round_trips, "round trip")));
        }
        let value = if self.is_call { outcome.to_return() } else { outcome.to_value() };
        self.object.add(self.positions[host], host, &value, terminal);
    }

    fn finish(&mut self, summary: &Summary, _: Duration, terminal: &Terminal) {
        std::mem::take(&mut self.object).close(terminal);
        summary::mention_trouble(summary, terminal);
    }

    fn never_started(&mut self, _: &str, terminal: &Terminal) {
        Object::default().close(terminal);
    }
}
