//! `--out highstate`: a block for each outcome, failures last, then a summary.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use push_executor::{HostReport, Summary, Verdict};

use super::folding::Folding;
use super::prose::Prose;
use super::view::View;
use super::{Output, Reporter, Subject, summary};
use crate::page::Medium;
use crate::spool::Spool;
use crate::terminal::Terminal;

/// Once no host has finished for this long, those that succeeded do not wait for the stragglers.
const LULL_ON_A_TERMINAL: Duration = Duration::from_secs(2);
const LULL_IN_A_LOG: Duration = Duration::from_secs(5);

pub(super) struct Readable {
    medium: Medium,
    verbose: bool,
    folds: bool,
    subject: Subject,
    positions: HashMap<Arc<str>, usize>,
    folding: Folding,
    last_result: Option<Instant>,
}

impl Readable {
    pub(super) fn new(output: &Output, medium: Medium) -> Self {
        Self {
            medium,
            verbose: output.verbose > 0,
            folds: !output.no_fold,
            subject: Subject::default(),
            positions: HashMap::new(),
            folding: Folding::new(Prose::default(), Spool::new(medium)),
            last_result: None,
        }
    }

    fn print_all(&mut self, terminal: &Terminal) {
        self.folding.print(&mut terminal.page_on(self.medium), |_| true);
        self.folding.spool.confess(terminal);
        self.begin_afresh();
    }

    fn begin_afresh(&mut self) {
        let prose = Prose::new(&self.subject, self.verbose);
        self.folding = Folding::new(prose, Spool::new(self.medium));
    }
}

impl Reporter for Readable {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], _: &Terminal) {
        self.subject = subject.clone();
        self.positions = hosts.iter().cloned().zip(0..).collect();
        self.begin_afresh();
    }

    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let position = self.positions.get(&report.host).copied().unwrap_or(usize::MAX);
        self.folding.add(position, report.host.clone(), &View::of(&report.outcome));
        self.last_result = Some(Instant::now());
        if !self.folds {
            self.print_all(terminal);
        }
    }

    fn tick(&mut self, terminal: &Terminal) {
        let lull = if terminal.shows_results { LULL_ON_A_TERMINAL } else { LULL_IN_A_LOG };
        if self.last_result.take_if(|at| at.elapsed() > lull).is_some() {
            self.folding
                .print(&mut terminal.page_on(self.medium), |verdict| verdict < Verdict::Failed);
        }
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal) {
        self.print_all(terminal);
        match self.medium {
            Medium::Stderr => {
                summary::in_full(&mut terminal.aside(), &self.subject, summary, elapsed)
            }
            _ => summary::close(&self.subject, summary, elapsed, terminal),
        }
    }
}
