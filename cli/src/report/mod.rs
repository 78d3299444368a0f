//! The results, in the form that `--out` asks for.

mod json;
mod listing;
mod nested;
mod readable;
mod summary;

use std::sync::Arc;

use push_executor::{HostReport, Job, Summary};

use crate::arguments::Command;
use crate::options::Format;
use crate::terminal::Terminal;

pub(crate) trait Reporter {
    /// `hosts` are in roster order.
    fn start(&mut self, job: &Job, hosts: &[Arc<str>]);
    fn host(&mut self, report: &HostReport, terminal: &Terminal);
    fn finish(&mut self, summary: &Summary, terminal: &Terminal);
    /// Stands in for all of the above.
    fn never_started(&mut self, _terminal: &Terminal) {}
}

pub(crate) fn for_command(command: &Command) -> Box<dyn Reporter> {
    let common = command.common();
    match (common.out, command) {
        (Format::Json, _) => {
            Box::new(json::Json::new(matches!(command, Command::Call { .. }), common.verbose))
        }
        (Format::Highstate, Command::Hosts { .. }) => Box::new(listing::Listing),
        (Format::Highstate, _) => Box::new(readable::Readable::new(common.verbose)),
    }
}
