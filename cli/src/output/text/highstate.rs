//! `--out highstate`: a block for each outcome, failures last, then a summary.

use std::time::{Duration, Instant};

use push_executor::{HostReport, Summary, Verdict};

use super::folding::Folding;
use super::formatter::Formatter;
use super::summary;
use crate::output::view::View;
use crate::output::{JobDescription, Output, ReportContext, Reporter};
use crate::ui::page::Medium;
use crate::ui::spool::Spool;

/// Once no host has finished for this long, those that succeeded do not wait for the stragglers.
const IDLE_ON_A_TERMINAL: Duration = Duration::from_secs(2);
const IDLE_IN_A_LOG: Duration = Duration::from_secs(5);

pub(crate) struct Highstate {
    medium: Medium,
    verbose: bool,
    folds: bool,
    folding: Folding,
    last_result: Option<Instant>,
}

impl Highstate {
    pub(crate) fn new(output: &Output, medium: Medium) -> Self {
        Self {
            medium,
            verbose: output.verbose > 0,
            folds: !output.no_fold,
            folding: Folding::new(Formatter::default(), Spool::new(medium)),
            last_result: None,
        }
    }

    fn print_all(&mut self, context: &ReportContext) {
        self.folding.print(&mut context.terminal.page_on(self.medium), |_| true);
        self.folding.spool.report_errors(context.terminal);
        self.reset(&context.job);
    }

    fn reset(&mut self, job: &JobDescription) {
        self.folding = Folding::new(Formatter::new(job, self.verbose), Spool::new(self.medium));
    }
}

impl Reporter for Highstate {
    fn start(&mut self, context: &ReportContext) {
        self.reset(&context.job);
    }

    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        let position = context.position(&report.host);
        self.folding.add(position, report.host.clone(), &View::of(&report.outcome));
        self.last_result = Some(Instant::now());
        if !self.folds {
            self.print_all(context);
        }
    }

    fn tick(&mut self, context: &ReportContext) {
        let idle = if context.terminal.shows_results { IDLE_ON_A_TERMINAL } else { IDLE_IN_A_LOG };
        if self.last_result.take_if(|at| at.elapsed() > idle).is_some() {
            self.folding.print(&mut context.terminal.page_on(self.medium), |verdict| {
                verdict < Verdict::Failed
            });
        }
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        self.print_all(context);
        match self.medium {
            Medium::Stderr => {
                summary::print(&mut context.terminal.stderr(), &context.job, summary, elapsed)
            }
            _ => summary::close(summary, elapsed, context),
        }
    }
}
