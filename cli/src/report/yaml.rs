//! `--out yaml`: the data of `--out json`, as one document in roster order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{HostReport, Map, Summary, Value, dump_yaml, map};

use super::{Reporter, Subject, nested, summary};
use crate::escape;
use crate::page::{Medium, Page};
use crate::spool::{Spool, Text};
use crate::terminal::Terminal;

pub(super) struct Yaml {
    subject: Subject,
    positions: HashMap<Arc<str>, usize>,
    spool: Spool,
    members: Vec<(Option<usize>, Text)>,
}

impl Yaml {
    pub(super) fn new() -> Self {
        let (subject, spool) = (Subject::default(), Spool::new(Medium::Stdout));
        Self { subject, positions: HashMap::new(), spool, members: Vec::new() }
    }
}

impl Reporter for Yaml {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], _: &Terminal) {
        self.subject = subject.clone();
        self.positions = hosts.iter().cloned().zip(0..).collect();
    }

    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, terminal: &Terminal) {
        let member = map! { &**host => self.subject.value_of(outcome) };
        let text = self.spool.keep(|page| document(page, member.into(), terminal));
        self.members.push((self.positions.get(host).copied(), text));
    }

    fn finish(&mut self, summary: &Summary, _: Duration, terminal: &Terminal) {
        if self.members.is_empty() {
            return self.never_started("", terminal);
        }
        self.members.sort();
        let mut page = terminal.page();
        self.members.iter().for_each(|(_, text)| self.spool.copy(*text, &mut page, 0));
        drop(page);
        self.spool.confess(terminal);
        summary::mention_trouble(&self.subject, summary, terminal);
    }

    fn never_started(&mut self, _: &str, terminal: &Terminal) {
        terminal.result("{}\n");
    }
}

pub(crate) fn document(page: &mut Page, value: Value, terminal: &Terminal) {
    match dump_yaml(&as_in_json(value)) {
        Ok(text) => page.raw(escape::data(&text)),
        Err(error) => terminal.lost("the results", error),
    }
}

/// Bytes become text. Those that are not UTF-8 have their exact copy beside them already.
fn as_in_json(value: Value) -> Value {
    match value {
        Value::Bytes(_) => nested::text(&value).into(),
        Value::List(items) => items.into_iter().map(as_in_json).collect(),
        Value::Map(map) => {
            map.into_iter().map(|(key, value)| (key, as_in_json(value))).collect::<Map>().into()
        }
        scalar => scalar,
    }
}
