//! `--out yaml`: the data of `--out json`, as one document in roster order.

use std::time::Duration;

use push_executor::{HostReport, Map, Summary, Value, dump_yaml, map};

use super::text::summary;
use super::{ReportContext, Reporter};
use crate::ui::escape;
use crate::ui::page::{Medium, Page, value_text};
use crate::ui::spool::{Spool, Text};
use crate::ui::terminal::Terminal;

pub(super) struct Yaml {
    spool: Spool,
    members: Vec<(usize, Text)>,
}

impl Yaml {
    pub(super) fn new() -> Self {
        Self { spool: Spool::new(Medium::Stdout), members: Vec::new() }
    }
}

impl Reporter for Yaml {
    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, context: &ReportContext) {
        let member = map! { &**host => context.job.value_of(outcome) };
        let text = self.spool.keep(|page| document(page, member.into(), context.terminal));
        self.members.push((context.position(host), text));
    }

    fn finish(&mut self, summary: &Summary, _: Duration, context: &ReportContext) {
        if self.members.is_empty() {
            return self.never_started("", context);
        }
        self.members.sort();
        let mut page = context.terminal.stdout();
        self.members.iter().for_each(|(_, text)| self.spool.copy(*text, &mut page, 0));
        drop(page);
        self.spool.report_errors(context.terminal);
        summary::print_failures(summary, context);
    }

    fn never_started(&mut self, _: &str, context: &ReportContext) {
        context.terminal.result("{}\n");
    }
}

pub(crate) fn document(page: &mut Page, value: Value, terminal: &Terminal) {
    match dump_yaml(&as_in_json(value)) {
        Ok(text) => page.raw(escape::data(&text)),
        Err(error) => terminal.write_failed("the results", error),
    }
}

/// Bytes become text. Those that are not UTF-8 have their exact copy beside them already.
fn as_in_json(value: Value) -> Value {
    match value {
        Value::Bytes(_) => value_text(&value).into(),
        Value::List(items) => items.into_iter().map(as_in_json).collect(),
        Value::Map(map) => {
            map.into_iter().map(|(key, value)| (key, as_in_json(value))).collect::<Map>().into()
        }
        scalar => scalar,
    }
}
