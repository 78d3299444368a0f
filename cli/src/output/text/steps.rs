//! `--out highstate` for an orchestration: each step as it ends, with its hosts folded below it.
//! Failed steps come last.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use push_executor::{Event, HostReport, Outcome, StateResult, Summary, Verdict};

use super::formatter::Formatter;
use super::summary;
use crate::output::view::{Body, State, View};
use crate::output::{JobDescription, ReportContext, Reporter, style};
use crate::ui::page::{Medium, Page};

pub(crate) struct Steps {
    medium: Medium,
    verbose: bool,
    /// The tags of the steps that have been printed.
    printed: HashSet<String>,
}

impl Steps {
    pub(crate) fn new(verbose: bool, medium: Medium) -> Self {
        Self { medium, verbose, printed: HashSet::new() }
    }

    fn step(&mut self, result: &StateResult, page: &mut Page, job: &JobDescription) {
        let (state, formatter) = (State::of(result), Formatter::new(job, self.verbose));
        if self.printed.insert(result.tag.clone()) && formatter.mentions(&state) {
            page.add(0, &style(state.verdict).bold(), formatter.title(&state));
            page.indented(|page| formatter.detail(page, &state));
        }
    }
}

impl Reporter for Steps {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        if let Event::StateFinished { result, .. } = event
            && result.verdict() != Verdict::Failed
        {
            self.step(result, &mut context.terminal.page_on(self.medium), &context.job);
        }
    }

    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, context: &ReportContext) {
        let mut page = context.terminal.page_on(self.medium);
        if let Outcome::Applied(states) | Outcome::Unfinished { states, .. } = outcome {
            // A replay has no events, and prints the steps in the order that they had.
            let states = states.iter().sorted_by_key(|state| {
                (state.verdict() == Verdict::Failed, state.started.checked_add(state.duration))
            });
            states.for_each(|state| self.step(state, &mut page, &context.job));
        }
        let (view, formatter) = (View::of(outcome), Formatter::new(&context.job, self.verbose));
        if matches!(view.body, Body::Applied) && view.verdict != Verdict::Succeeded {
            page.gap();
        }
        page.add(
            0,
            &style(view.verdict).bold(),
            format_args!("{host}: {}", formatter.heading(&view)),
        );
        page.indented(|page| formatter.body(page, &view));
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        summary::print(&mut context.terminal.page_on(self.medium), &context.job, summary, elapsed);
    }
}
