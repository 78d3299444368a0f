//! `--out highstate`: a block for each outcome, failures last, then a summary.

use std::time::{Duration, Instant};

use push_executor::{HostReport, Summary, Verdict};

use super::folding::Folding;
use super::prose::Prose;
use super::view::View;
use super::{Output, ReportContext, Reporter, Subject, summary};
use crate::page::Medium;
use crate::spool::Spool;

/// Once no host has finished for this long, those that succeeded do not wait for the stragglers.
const LULL_ON_A_TERMINAL: Duration = Duration::from_secs(2);
const LULL_IN_A_LOG: Duration = Duration::from_secs(5);

pub(super) struct Readable {
    medium: Medium,
    verbose: bool,
    folds: bool,
    folding: Folding,
    last_result: Option<Instant>,
}

impl Readable {
    pub(super) fn new(output: &Output, medium: Medium) -> Self {
        Self {
            medium,
            verbose: output.verbose > 0,
            folds: !output.no_fold,
            folding: Folding::new(Prose::default(), Spool::new(medium)),
            last_result: None,
        }
    }

    fn print_all(&mut self, context: &ReportContext) {
        self.folding.print(&mut context.terminal.page_on(self.medium), |_| true);
        self.folding.spool.confess(context.terminal);
        self.reset(&context.job);
    }

    fn reset(&mut self, job: &Subject) {
        self.folding = Folding::new(Prose::new(job, self.verbose), Spool::new(self.medium));
    }
}

impl Reporter for Readable {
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
        let lull = if context.terminal.shows_results { LULL_ON_A_TERMINAL } else { LULL_IN_A_LOG };
        if self.last_result.take_if(|at| at.elapsed() > lull).is_some() {
            self.folding.print(&mut context.terminal.page_on(self.medium), |verdict| {
                verdict < Verdict::Failed
            });
        }
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        self.print_all(context);
        match self.medium {
            Medium::Stderr => {
                summary::in_full(&mut context.terminal.aside(), &context.job, summary, elapsed)
            }
            _ => summary::close(summary, elapsed, context),
        }
    }
}
