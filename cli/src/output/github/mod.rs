//! Under GitHub Actions: what went wrong, as annotations and as the step's summary.

mod annotation;
mod markdown;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use push_executor::{
    Event, Findings, HostReport, Outcome, Place, Status, Summary, Verdict, private_files,
};

use self::annotation::{Level, annotate};
use super::text::formatter::{cause, error_message};
use super::text::summary;
use super::view::{Body, View, split_steps};
use super::{JobDescription, Kind, Labels, NO_MATCH, ReportContext, Reporter};
use crate::ui::host_ranges::abbreviated;
use crate::ui::page::headline;
use crate::ui::terminal::Terminal;

const MAX_NAMES_WIDTH: usize = 300;

#[derive(Default)]
pub(super) struct Github {
    notes: IndexMap<Finding, Occurrences>,
    /// Where the states of steps are declared, by SLS and id. Only their events tell.
    places: HashMap<(String, String), Place>,
}

#[derive(PartialEq, Eq, Hash)]
struct Finding {
    verdict: Verdict,
    what: String,
    place: Option<Place>,
}

struct Occurrences {
    hosts: Vec<Arc<str>>,
    /// The first host's.
    cause: String,
}

impl Github {
    fn note(&mut self, host: &str, finding: Finding, cause: impl FnOnce() -> String) {
        let note = self
            .notes
            .entry(finding)
            .or_insert_with(|| Occurrences { hosts: Vec::new(), cause: cause() });
        note.hosts.push(host.into());
    }

    fn note_view(&mut self, job: &JobDescription, steps: &[&str], host: &str, view: &View) {
        let within: String = steps.iter().map(|id| headline(id) + ": ").collect();
        for state in view.states.iter().filter(|state| state.verdict != Verdict::Succeeded) {
            let what = within.clone() + &state.label();
            let place =
                state.place.or_else(|| self.places.get(&(state.sls.into(), state.id.into())));
            let finding = Finding { verdict: state.verdict, what, place: place.cloned() };
            self.note(host, finding, || cause(state));
        }
        if view.verdict >= Verdict::Failed && !matches!(view.body, Body::Applied) {
            let what = within + job.kind.keyword();
            self.note(host, Finding { verdict: view.verdict, what, place: None }, || {
                error_message(view)
            });
        }
    }

    fn level(verdict: Verdict, job: &JobDescription) -> Option<Level> {
        match verdict {
            Verdict::Changed if !job.fail_on_change => None,
            Verdict::Unfinished(Status::Unreachable) if job.skip_unreachable => {
                Some(Level::Warning)
            }
            _ => Some(Level::Error),
        }
    }

    fn publish(&mut self, headline: &str, retry: Option<String>, context: &ReportContext) {
        let ReportContext { job, terminal, .. } = context;
        let labels = if job.test { Labels::DryRun } else { Labels::States };
        self.notes
            .sort_by_cached_key(|finding, _| std::cmp::Reverse(super::severity(finding.verdict)));
        let mut rows = Vec::new();
        for (Finding { verdict, what, place }, Occurrences { hosts, cause }) in &self.notes {
            let mut hosts = hosts.clone();
            hosts.sort();
            hosts.dedup();
            let (word, hosts) = (labels.of(*verdict), abbreviated(&hosts, MAX_NAMES_WIDTH));
            if let Some(level) = Self::level(*verdict, job) {
                let place = place.as_ref().map(|place| (job.locate(place), place.line));
                annotate(
                    level,
                    &format!("{word}: {what}"),
                    place,
                    &format!("{hosts}: {cause}"),
                    terminal,
                );
            }
            let place = place.as_ref().map(ToString::to_string).unwrap_or_default();
            rows.push([word.to_owned(), what.clone(), place, hosts, cause.clone()]);
        }
        summarize(&markdown::section(&job.title, headline, &rows, retry), terminal);
    }
}

impl Reporter for Github {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        match split_steps(event) {
            (_, Event::Warning(warning)) => {
                annotate(Level::Warning, "push", None, warning, context.terminal)
            }
            (steps, Event::StateFinished { result, .. }) if !steps.is_empty() => {
                self.places.insert((result.sls.clone(), result.id.clone()), result.place.clone());
            }
            _ => {}
        }
    }

    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, context: &ReportContext) {
        match outcome {
            Outcome::Refused(problems) => problems.iter().for_each(|problem| {
                self.note(host, refusal(problem), || problem.to_string());
            }),
            _ => View::of(outcome).walk(host, &mut |steps, host, view| {
                self.note_view(&context.job, steps, host, view)
            }),
        }
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        if summary.groups().next().is_none() {
            self.never_started(NO_MATCH, context);
        } else if !self.notes.is_empty() || !matches!(context.job.kind, Kind::Hosts | Kind::Show) {
            let headline = summary::headline(&context.job, summary, elapsed);
            self.publish(&headline, summary::retry(&context.job, summary), context);
        }
    }

    fn nothing_to_do(&mut self, _: &ReportContext) {}

    fn never_started(&mut self, error: &str, context: &ReportContext) {
        annotate(Level::Error, "push did not start", None, error, context.terminal);
        summarize(&markdown::section("push did not start", error, &[], None), context.terminal);
    }
}

/// The same for `push check`.
pub(crate) fn publish_findings(
    job: JobDescription,
    findings: &Findings,
    verdict: &str,
    terminal: &Terminal,
) {
    let mut github = Github::default();
    for (problem, hosts) in &findings.problems {
        hosts.iter().for_each(|host| github.note(host, refusal(problem), || problem.to_string()));
    }
    github.publish(verdict, None, &ReportContext::new(job, terminal));
}

fn refusal(problem: &push_executor::Diagnostic) -> Finding {
    let (what, place) = (headline(&problem.message), Some(problem.place.clone()));
    Finding { verdict: Verdict::Refused, what, place }
}

/// The summary is optional, so failing to write it does not fail the job.
fn summarize(markdown: &str, terminal: &Terminal) {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()) else {
        return;
    };
    let file = private_files::append(Path::new(&path));
    if let Err(error) = file.and_then(|mut file| file.write_all(markdown.as_bytes())) {
        let path = Path::new(&path).display();
        terminal.warning(format_args!("could not write the step summary to {path}: {error}"));
    }
}
