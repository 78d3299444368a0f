//! `--out junit`: a test suite for each host, and a test case for each state.

use std::time::Duration;

use itertools::Itertools;
use push_executor::{HostReport, Status, Summary, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::labels::keyword;
use super::text::formatter::{Formatter, cause, error_message};
use super::text::summary;
use super::view::{Body, View};
use super::{JobDescription, NO_MATCH, ReportContext, Reporter};
use crate::ui::escape::{WorkflowCommandScanner, escaped};
use crate::ui::page::{Medium, Page, headline};
use crate::ui::spool::{Spool, Text};

/// quick-junit drops tabs, so this takes their place until the XML is written. Where a host's own
/// text has this character, it is escaped by then.
const TAB: char = '\u{ffff}';

/// A fleet's output may not fit in memory, so each suite is serialized and spooled as it comes.
pub(super) struct Junit {
    /// The totals, without the suites.
    report: Report,
    spool: Spool,
    suites: Vec<(usize, Text)>,
}

impl Junit {
    pub(super) fn new() -> Self {
        Self { report: Report::new("push"), spool: Spool::new(Medium::Plain), suites: Vec::new() }
    }

    pub(super) fn add(&mut self, host: &str, view: &View, time: Duration, context: &ReportContext) {
        let position = context.position(host);
        view.walk(host, &mut |steps, host, view| {
            // Only its step knows whether a function worked.
            if !steps.is_empty() && matches!(view.body, Body::Returned { .. }) {
                return;
            }
            let name = steps.iter().copied().chain([host]).map(headline).join(": ");
            let states = view.states.iter().map(|state| state.duration).sum();
            let time = if steps.is_empty() { time } else { states };
            self.report.add_test_suite(suite(&name, view, time, &context.job));
            let text = self.spool.keep(|page| page.raw(&serialize(&self.report, context)[1]));
            self.suites.push((position, text));
            self.report.test_suites.clear();
        });
    }

    pub(super) fn print(&mut self, elapsed: Duration, context: &ReportContext) {
        let [head, _, tail] = serialize(self.report.set_time(elapsed), context);
        let mut page = context.terminal.stdout();
        page.raw(head);
        self.suites.sort_by_key(|(position, _)| *position);
        self.suites.iter().for_each(|(_, suite)| self.spool.copy(*suite, &mut page, 0));
        page.raw(tail);
        drop(page);
        self.spool.report_errors(context.terminal);
    }
}

impl Reporter for Junit {
    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        self.add(&report.host, &View::of(&report.outcome), report.duration, context);
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        if self.suites.is_empty() {
            return self.never_started(NO_MATCH, context);
        }
        self.print(elapsed, context);
        summary::print_failures(summary, context);
    }

    fn nothing_to_do(&mut self, context: &ReportContext) {
        self.print(Duration::ZERO, context);
    }

    fn never_started(&mut self, error: &str, context: &ReportContext) {
        let body = Body::Refused(vec![error.to_owned()]);
        let view = View { verdict: Verdict::Refused, body, states: Vec::new() };
        self.add("push", &view, Duration::ZERO, context);
        self.print(Duration::ZERO, context);
    }
}

/// A case for each state, and one for the host itself unless its states say it all.
fn suite(name: &str, view: &View, time: Duration, job: &JobDescription) -> TestSuite {
    let (formatter, mut suite) = (Formatter::new(job, false), TestSuite::new(attribute(name)));
    for state in &view.states {
        let label = match state.name.as_str() == Some(state.id) {
            true => state.label(),
            false => format!("{}: {}", state.label(), headline(&state.name.to_string())),
        };
        let detail =
            (state.verdict != Verdict::Succeeded).then(|| text(|it| formatter.detail(it, state)));
        let mut case = case(&label, state.verdict, &cause(state), detail, job);
        if let Some(place) = state.place {
            case.extra.insert("file".into(), attribute(&place.file).into());
            case.extra.insert("line".into(), place.line.to_string().into());
        }
        case.set_classname(attribute(name)).set_time(state.duration);
        suite.add_test_case(case);
    }
    if !matches!(view.body, Body::Applied) || view.states.is_empty() {
        let detail = Some(text(|page| formatter.body(page, view)));
        let mut case = case(job.kind.keyword(), view.verdict, &error_message(view), detail, job);
        case.set_classname(attribute(name)).set_time(time);
        suite.add_test_case(case);
    }
    suite.set_time(time);
    suite
}

/// A case passes if it leaves the exit status at 0.
fn case(
    name: &str,
    verdict: Verdict,
    why: &str,
    detail: Option<String>,
    job: &JobDescription,
) -> TestCase {
    let mut status = match verdict {
        Verdict::Unfinished(Status::Unreachable) if job.skip_unreachable => {
            TestCaseStatus::skipped()
        }
        Verdict::Refused | Verdict::Unfinished(_) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        _ if verdict == Verdict::Failed || (verdict == Verdict::Changed && job.fail_on_change) => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        _ => {
            let mut case = TestCase::new(attribute(name), TestCaseStatus::success());
            case.system_out = detail.map(Into::into);
            return case;
        }
    };
    status.set_message(attribute(why)).set_type(keyword(verdict));
    status.set_description(detail.unwrap_or_default());
    TestCase::new(attribute(name), status)
}

fn attribute(text: &str) -> String {
    escaped(&text.replace(['\t', '\n'], " "), false).to_string()
}

fn text(write: impl FnOnce(&mut Page)) -> String {
    let mut text = String::new();
    write(&mut Page::on(Medium::Plain, |piece| text += &piece.replace('\t', &TAB.to_string())));
    text
}

/// The XML in three parts: before the suites, the suites, and after them.
fn serialize(report: &Report, context: &ReportContext) -> [String; 3] {
    let plain =
        report.to_string().map_err(|error| context.terminal.write_failed("the results", error));
    let (mut xml, mut scanner) = (String::new(), WorkflowCommandScanner::default());
    for c in plain.unwrap_or_default().chars().map(|c| if c == TAB { '\t' } else { c }) {
        if scanner.is_trigger(c) { xml += &format!("&#{};", u32::from(c)) } else { xml.push(c) }
    }
    let tail = xml.split_off(xml.rfind("</testsuites>").unwrap_or_default());
    let suites = xml.split_off(xml.split_inclusive('\n').take(2).map(str::len).sum());
    [xml, suites, tail]
}
