//! The results, in the form that `--out` asks for.

mod json;
mod listing;
mod nested;
mod options;
mod presenter;
mod readable;
mod subject;
mod summary;

use std::sync::Arc;
use std::time::Duration;

use push_executor::{HostReport, Summary};

pub(crate) use options::{Format, Output};
pub(crate) use presenter::Presenter;
pub(crate) use subject::{Kind, Subject};

use crate::terminal::Terminal;

/// One form of a job's results. It sees only what the executor tells, live or from the job store.
pub(crate) trait Reporter {
    /// `hosts` are in roster order.
    fn start(&mut self, _subject: &Subject, _hosts: &[Arc<str>], _terminal: &Terminal) {}
    fn host(&mut self, report: &HostReport, terminal: &Terminal);
    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal);
    /// Stands in for all of the above.
    fn never_started(&mut self, _error: &str, _terminal: &Terminal) {}
}
