//! The results, in the form that `--out` asks for.

mod description;
pub(crate) mod findings;
pub(crate) mod github;
mod html;
pub(crate) mod json;
mod jsonl;
mod junit;
mod labels;
mod options;
mod out_dir;
mod presenter;
mod progress;
pub(crate) mod salt;
mod text;
mod view;
mod waiting;
pub(crate) mod yaml;

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use push_executor::{Event, HostReport, Summary};

pub(crate) use description::{JobDescription, Kind};
pub(crate) use labels::{Labels, severity, style};
pub(crate) use options::{CommandLines, Format, Output};
pub(crate) use presenter::Presenter;
pub(crate) use text::formatter::error_message;
pub(crate) use view::{View, split_steps};

use crate::ui::terminal::Terminal;

/// For a job whose hosts all turned out not to be meant.
const NO_MATCH: &str = "no host matches the target";

/// What every reporter is given.
pub(crate) struct ReportContext<'a> {
    pub(crate) terminal: &'a Terminal,
    /// The default, until the job has started.
    pub(crate) job: JobDescription,
    /// In roster order.
    pub(crate) hosts: IndexSet<Arc<str>>,
}

impl<'a> ReportContext<'a> {
    fn new(job: JobDescription, terminal: &'a Terminal) -> Self {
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
