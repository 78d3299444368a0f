//! `--out json`: one object, keyed by host, in roster order as far as memory allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{HostReport, Summary};

use super::{Reporter, Subject, summary};
use crate::json::Object;
use crate::terminal::Terminal;

#[derive(Default)]
pub(super) struct Json {
    subject: Subject,
    positions: HashMap<Arc<str>, usize>,
    object: Object,
}

impl Reporter for Json {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], _: &Terminal) {
        self.subject = subject.clone();
        self.positions = hosts.iter().cloned().zip(0..).collect();
    }

    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, terminal: &Terminal) {
        let next = self.positions.len();
        let position = *self.positions.entry(host.clone()).or_insert(next);
        self.object.add(position, host, &self.subject.value_of(outcome), terminal);
    }

    fn finish(&mut self, summary: &Summary, _: Duration, terminal: &Terminal) {
        std::mem::take(&mut self.object).close(terminal);
        summary::mention_trouble(&self.subject, summary, terminal);
    }

    fn never_started(&mut self, _: &str, terminal: &Terminal) {
        Object::default().close(terminal);
    }
}
