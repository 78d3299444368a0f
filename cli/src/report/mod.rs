//! The results, in the form that `--out` asks for.

mod files;
pub(crate) mod findings;
mod folding;
pub(crate) mod github;
mod html;
mod json;
mod jsonl;
mod junit;
mod listing;
mod nested;
mod options;
mod presenter;
mod prose;
mod readable;
mod steps;
mod stream;
mod subject;
mod summary;
mod terse;
mod trace;
mod variants;
mod view;
mod wording;
pub(crate) mod yaml;

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use push_executor::{Event, HostReport, Summary};

pub(crate) use options::{CommandLines, Format, Output};
pub(crate) use presenter::Presenter;
pub(crate) use prose::complaint;
pub(crate) use subject::{Kind, Subject};
pub(crate) use view::{View, unwrapped};
pub(crate) use wording::{Wording, style, urgency};

use crate::terminal::Terminal;

/// For a job whose hosts all turned out not to be meant.
const NO_MATCH: &str = "no host matches the target";

/// What every reporter is given.
pub(crate) struct ReportContext<'a> {
    pub(crate) terminal: &'a Terminal,
    /// The default, until the job has started.
    pub(crate) job: Subject,
    /// In roster order.
    pub(crate) hosts: IndexSet<Arc<str>>,
}

impl<'a> ReportContext<'a> {
    fn new(job: Subject, terminal: &'a Terminal) -> Self {
        Self { terminal, job, hosts: IndexSet::new() }
    }

    /// A key that sorts hosts in roster order.
    fn position(&self, host: &str) -> usize {
        self.hosts.get_index_of(host).unwrap_or(usize::MAX)
    }
}

/// One form of a job's results. It sees only the executor's events, live or from the job store.
pub(crate) trait Reporter {
    fn start(&mut self, _context: &ReportContext) {}
    /// Every event, also those that `host` gets next.
    fn event(&mut self, _event: &Event, _context: &ReportContext) {}
    fn host(&mut self, _report: &HostReport, _context: &ReportContext) {}
    fn tick(&mut self, _context: &ReportContext) {}
    fn finish(&mut self, _summary: &Summary, _elapsed: Duration, _context: &ReportContext) {}
    /// Called in place of all of the above.
    fn never_started(&mut self, _error: &str, _context: &ReportContext) {}
    /// So is this, when there is no job and that is no error.
    fn nothing_to_do(&mut self, context: &ReportContext) {
        self.never_started("there was nothing to do", context);
    }
}
