//! `--out highstate` for an orchestration: each step as it ends, with its hosts folded below it.
//! Failed steps come last.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use push_executor::{Event, HostReport, Outcome, StateResult, Summary, Verdict};

use super::prose::Prose;
use super::view::{Body, State, View};
use super::{Reporter, Subject, style, summary};
use crate::page::{Medium, Page};
use crate::terminal::Terminal;

pub(super) struct Steps {
    medium: Medium,
    prose: Prose,
    subject: Subject,
    /// The tags of the steps that have been printed.
    told: HashSet<String>,
}

impl Steps {
    pub(super) fn new(subject: &Subject, verbose: bool, medium: Medium) -> Self {
        let prose = Prose::new(subject, verbose);
        Self { medium, prose, subject: subject.clone(), told: HashSet::new() }
    }

    fn step(&mut self, result: &StateResult, page: &mut Page) {
        let state = State::of(result);
        if self.told.insert(result.tag.clone()) && self.prose.mentions(&state) {
            page.add(0, &style(state.verdict).bold(), self.prose.title(&state));
            page.indented(|page| self.prose.detail(page, &state));
        }
    }
}

impl Reporter for Steps {
    fn start(&mut self, subject: &Subject, _: &[Arc<str>], _: &Terminal) {
        self.subject = subject.clone();
    }

    fn event(&mut self, event: &Event, terminal: &Terminal) {
        if let Event::StateFinished { result, .. } = event
            && result.verdict() != Verdict::Failed
        {
            self.step(result, &mut terminal.page_on(self.medium));
        }
    }

    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, terminal: &Terminal) {
        let mut page = terminal.page_on(self.medium);
        if let Outcome::Applied(states) | Outcome::Unfinished { states, .. } = outcome {
            // A replay has no events, and prints the steps in the order that they had.
            let states = states.iter().sorted_by_key(|state| {
                (state.verdict() == Verdict::Failed, state.started.checked_add(state.duration))
            });
            states.for_each(|state| self.step(state, &mut page));
        }
        let view = View::of(outcome);
        if matches!(view.body, Body::Applied) && view.verdict != Verdict::Succeeded {
            page.gap();
        }
        page.add(
            0,
            &style(view.verdict).bold(),
            format_args!("{host}: {}", self.prose.heading(&view)),
        );
        page.indented(|page| self.prose.body(page, &view));
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal) {
        summary::in_full(&mut terminal.page_on(self.medium), &self.subject, summary, elapsed);
    }
}
