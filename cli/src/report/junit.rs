//! `--out junit`: a test suite for each host, and a test case for each state.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use push_executor::{HostReport, Status, Summary, Verdict};

use super::prose::{Prose, cause, complaint};
use super::view::{Body, State, View};
use super::wording::keyword;
use super::{NO_MATCH, Reporter, Subject, summary};
use crate::escape::markup;
use crate::page::{Medium, Page, headline};
use crate::spool::{Spool, Text};
use crate::terminal::Terminal;

pub(super) struct Junit {
    subject: Subject,
    positions: HashMap<Arc<str>, usize>,
    spool: Spool,
    suites: Vec<(Option<usize>, Text)>,
    /// The mark of every case so far.
    totals: Totals,
}

/// The element that a case has if it did not pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    Failure,
    Error,
    Skipped,
}

#[derive(Default)]
struct Totals(HashMap<Option<Mark>, usize>);

struct Case<'a> {
    name: String,
    state: Option<&'a State<'a>>,
    verdict: Verdict,
    message: String,
    duration: Duration,
}

impl Junit {
    pub(super) fn new(subject: Subject) -> Self {
        let (spool, totals) = (Spool::new(Medium::Xml), Totals::default());
        Self { subject, positions: HashMap::new(), spool, suites: Vec::new(), totals }
    }

    pub(super) fn add(&mut self, host: &str, view: &View, duration: Duration) {
        let position = self.positions.get(host).copied();
        view.walk(host, &mut |steps, host, view| {
            // Only its step knows whether a function worked.
            if !steps.is_empty() && matches!(view.body, Body::Returned { .. }) {
                return;
            }
            let name = steps.iter().copied().chain([host]).map(headline).join(": ");
            let states = view.states.iter().map(|state| state.duration).sum();
            let suite = self.suite(&name, view, if steps.is_empty() { duration } else { states });
            self.suites.push((position, suite));
        });
    }

    fn suite(&mut self, name: &str, view: &View, duration: Duration) -> Text {
        let prose = Prose::new(&self.subject, false);
        let cases = cases(view, &self.subject, duration);
        let marks = cases.iter().map(|case| self.mark(case.verdict)).collect_vec();
        let totals = Totals(marks.iter().copied().counts());
        marks.iter().for_each(|mark| *self.totals.0.entry(*mark).or_default() += 1);
        let name = markup(name);
        self.spool.keep(|page| {
            page.raw(format_args!("  <testsuite name=\"{name}\" {totals} {}>\n", time(duration)));
            for (case, mark) in cases.iter().zip(marks) {
                page.raw(format_args!("    <testcase classname=\"{name}\" {case}>"));
                case.content(page, mark, |page| match case.state {
                    Some(state) => prose.detail(page, state),
                    None => prose.body(page, view),
                });
                page.raw("</testcase>\n");
            }
            page.raw("  </testsuite>\n");
        })
    }

    /// A case passes if it leaves the exit status at 0.
    fn mark(&self, verdict: Verdict) -> Option<Mark> {
        match verdict {
            Verdict::Succeeded => None,
            Verdict::Changed => self.subject.fail_on_change.then_some(Mark::Failure),
            Verdict::Failed => Some(Mark::Failure),
            Verdict::Unfinished(Status::Unreachable) if self.subject.skip_unreachable => {
                Some(Mark::Skipped)
            }
            Verdict::Refused | Verdict::Unfinished(_) => Some(Mark::Error),
        }
    }

    pub(super) fn print(&mut self, elapsed: Duration, terminal: &Terminal) {
        let mut page = terminal.page();
        page.raw("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        page.raw(format_args!("<testsuites name=\"push\" {} {}>\n", self.totals, time(elapsed)));
        self.suites.sort_by_key(|(position, _)| *position);
        self.suites.iter().for_each(|(_, suite)| self.spool.copy(*suite, &mut page, 0));
        page.raw("</testsuites>\n");
        drop(page);
        self.spool.confess(terminal);
    }
}

impl Reporter for Junit {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], _: &Terminal) {
        self.subject = subject.clone();
        self.positions = hosts.iter().cloned().zip(0..).collect();
    }

    fn host(&mut self, report: &HostReport, _: &Terminal) {
        self.add(&report.host, &View::of(&report.outcome), report.duration);
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal) {
        if self.suites.is_empty() {
            return self.never_started(NO_MATCH, terminal);
        }
        self.print(elapsed, terminal);
        summary::mention_trouble(&self.subject, summary, terminal);
    }

    fn nothing_to_do(&mut self, terminal: &Terminal) {
        self.print(Duration::ZERO, terminal);
    }

    fn never_started(&mut self, error: &str, terminal: &Terminal) {
        let body = Body::Refused(vec![error.to_owned()]);
        self.add(
            "push",
            &View { verdict: Verdict::Refused, body, states: Vec::new() },
            Duration::ZERO,
        );
        self.print(Duration::ZERO, terminal);
    }
}

/// One for each state, and one for the host itself unless its states tell it all.
fn cases<'a>(view: &'a View, subject: &Subject, duration: Duration) -> Vec<Case<'a>> {
    let states = view.states.iter().map(|state| Case {
        name: match state.name.as_str() == Some(state.id) {
            true => state.label(),
            false => format!("{}: {}", state.label(), headline(&state.name.to_string())),
        },
        state: Some(state),
        verdict: state.verdict,
        message: cause(state),
        duration: state.duration,
    });
    if matches!(view.body, Body::Applied) && !view.states.is_empty() {
        return states.collect();
    }
    let message = if view.verdict >= Verdict::Failed { complaint(view) } else { String::new() };
    let name = subject.kind.keyword().to_owned();
    states.chain([Case { name, state: None, verdict: view.verdict, message, duration }]).collect()
}

impl Case<'_> {
    fn content(&self, page: &mut Page, mark: Option<Mark>, detail: impl FnOnce(&mut Page)) {
        let element = match mark {
            Some(Mark::Failure) => "failure",
            Some(Mark::Error) => "error",
            Some(Mark::Skipped) => "skipped",
            None if self.state.is_some() && self.verdict == Verdict::Succeeded => return,
            None => "system-out",
        };
        page.raw(format_args!("<{element}"));
        if mark.is_some() {
            page.raw(format_args!(" message=\"{}\"", markup(&self.message)));
        }
        if matches!(mark, Some(Mark::Failure | Mark::Error)) {
            page.raw(format_args!(" type=\"{}\"", keyword(self.verdict)));
        }
        page.raw(">");
        detail(page);
        page.raw(format_args!("</{element}>"));
    }
}

/// Its attributes.
impl Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "name=\"{}\" {}", markup(&self.name), time(self.duration))?;
        match self.state.and_then(|state| state.place) {
            Some(place) => write!(f, " file=\"{}\" line=\"{}\"", markup(&place.file), place.line),
            None => Ok(()),
        }
    }
}

impl Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [failures, errors, skipped] = [Mark::Failure, Mark::Error, Mark::Skipped]
            .map(|mark| self.0.get(&Some(mark)).copied().unwrap_or_default());
        let tests: usize = self.0.values().sum();
        write!(f, r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
    }
}

fn time(duration: Duration) -> String {
    format!("time=\"{:.3}\"", duration.as_secs_f64())
}
