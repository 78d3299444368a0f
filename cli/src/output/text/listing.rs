//! `push hosts`, for people and for scripts.

use std::time::Duration;

use push_executor::{HostReport, Outcome, Summary, Verdict};

use crate::output::{ReportContext, Reporter};

/// One id a line, for scripts to loop over.
pub(crate) struct Listing;

impl Reporter for Listing {
    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        let cause = match &report.outcome {
            Outcome::Unfinished { error, .. } => error.clone(),
            Outcome::Refused(problems) => itertools::join(problems, "\n"),
            _ => return,
        };
        context
            .terminal
            .error(format_args!("cannot tell whether {} is meant: {cause}", report.host));
    }

    fn finish(&mut self, summary: &Summary, _: Duration, context: &ReportContext) {
        let mut page = context.terminal.stdout();
        for (_, hosts) in summary.groups().filter(|(verdict, _)| *verdict == Verdict::Succeeded) {
            hosts.iter().for_each(|host| page.plain(0, host));
        }
    }
}
