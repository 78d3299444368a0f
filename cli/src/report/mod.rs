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

/// One form of a job's results. It sees only what the executor tells, live or from the job store.
pub(crate) trait Reporter {
    /// `hosts` are in roster order.
    fn start(&mut self, _subject: &Subject, _hosts: &[Arc<str>], _terminal: &Terminal) {}
    /// Every event, also those that `host` gets next.
    fn event(&mut self, _event: &Event, _terminal: &Terminal) {}
    fn host(&mut self, _report: &HostReport, _terminal: &Terminal) {}
    fn tick(&mut self, _terminal: &Terminal) {}
    fn finish(&mut self, _summary: &Summary, _elapsed: Duration, _terminal: &Terminal) {}
    /// Stands in for all of the above.
    fn never_started(&mut self, _error: &str, _terminal: &Terminal) {}
    /// So does this, when there is no job and that is no error.
    fn nothing_to_do(&mut self, terminal: &Terminal) {
        self.never_started("there was nothing to do", terminal);
    }
}
