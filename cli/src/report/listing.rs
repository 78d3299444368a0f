use std::time::Duration;

use push_executor::{HostReport, Outcome, Summary, Verdict};

use super::Reporter;
use crate::terminal::Terminal;

/// One id a line, for scripts to loop over.
pub(super) struct Listing;

impl Reporter for Listing {
    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let cause = match &report.outcome {
            Outcome::Unfinished { error, .. } => error.clone(),
            Outcome::Refused(problems) => itertools::join(problems, "\n"),
            _ => return,
        };
        terminal.error(format_args!("cannot tell whether {} is meant: {cause}", report.host));
    }

    fn finish(&mut self, summary: &Summary, _: Duration, terminal: &Terminal) {
        let mut page = terminal.page();
        for (_, hosts) in summary.groups().filter(|(verdict, _)| *verdict == Verdict::Succeeded) {
            hosts.iter().for_each(|host| page.plain(0, host));
        }
    }
}
