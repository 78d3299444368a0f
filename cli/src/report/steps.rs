//! `--out highstate` for an orchestration: each step as it ends, with its hosts folded below it.
//! Failed steps come last.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use push_executor::{Event, HostReport, Outcome, StateResult, Summary, Verdict};

use super::prose::Prose;
use super::view::{Body, State, View};
use super::{ReportContext, Reporter, Subject, style, summary};
use crate::page::{Medium, Page};

pub(super) struct Steps {
    medium: Medium,
    verbose: bool,
    /// The tags of the steps that have been printed.
    told: HashSet<String>,
}

impl Steps {
    pub(super) fn new(verbose: bool, medium: Medium) -> Self {
        Self { medium, verbose, told: HashSet::new() }
    }

    fn step(&mut self, result: &StateResult, page: &mut Page, job: &Subject) {
        let (state, prose) = (State::of(result), Prose::new(job, self.verbose));
        if self.told.insert(result.tag.clone()) && prose.mentions(&state) {
            page.add(0, &style(state.verdict).bold(), prose.title(&state));
            page.indented(|page| prose.detail(page, &state));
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
        let (view, prose) = (View::of(outcome), Prose::new(&context.job, self.verbose));
        if matches!(view.body, Body::Applied) && view.verdict != Verdict::Succeeded {
            page.gap();
        }
        page.add(0, &style(view.verdict).bold(), format_args!("{host}: {}", prose.heading(&view)));
        page.indented(|page| prose.body(page, &view));
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        summary::in_full(
            &mut context.terminal.page_on(self.medium),
            &context.job,
            summary,
            elapsed,
        );
    }
}
