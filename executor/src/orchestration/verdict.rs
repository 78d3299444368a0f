//! From the reports of a step's hosts to the step's own outcome.

use itertools::Itertools;
use push_modules::{Audience, Outcome};
use push_value::{Map, Value, map};

use crate::{HostReport, Outcome as HostOutcome, Status, Verdict};

/// As in Salt, `changes` has only the hosts that changed or failed, so `onchanges` works.
pub(super) fn of_states(audience: &Audience, reports: &[HostReport], is_test: bool) -> Outcome {
    let (mut outcome, succeeded) = judge(audience, reports);
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        succeeded.into_iter().partition(|report| report.outcome.verdict() == Verdict::Changed);
    let verb = if is_test { "Would change" } else { "Changed" };
    say(&mut outcome, verb, &changed);
    say(&mut outcome, "Nothing to do on", &unchanged);

    let is_news = |report: &&HostReport| match complaint(&report.outcome) {
        Some(_) => !is_skipped(audience, report),
        None => report.outcome.verdict() == Verdict::Changed,
    };
    let returns = by_host(reports.iter().filter(is_news));
    if !returns.is_empty() {
        outcome.changes = map! { "out" => "highstate", "ret" => returns };
        outcome.result = outcome.result.filter(|succeeded| !(is_test && *succeeded));
    }
    outcome
}

pub(super) fn of_function(function: &str, audience: &Audience, reports: &[HostReport]) -> Outcome {
    let (mut outcome, succeeded) = judge(audience, reports);
    say(&mut outcome, &format!("Called {function} on"), &succeeded);
    outcome.with_changes(map! { "ret" => by_host(reports.iter()) })
}

pub(super) fn of_orchestration(reports: &[HostReport], is_test: bool) -> Outcome {
    let failure = reports.iter().find_map(|report| complaint(&report.outcome));
    let returned = map! {
        "data" => by_host(reports.iter()),
        "outputter" => "highstate",
        "retcode" => i32::from(failure.is_some()),
    };
    let changes = map! { "return" => returned };
    match failure {
        Some(reason) => {
            Outcome::failed(format!("The orchestration failed: {reason}")).with_changes(changes)
        }
        None if is_test => Outcome::pending("The orchestration would run", changes),
        None => Outcome::changed("The orchestration succeeded", changes),
    }
}

/// What a host returned, as Salt has it under `ret`.
pub(super) fn returned(outcome: &HostOutcome) -> Value {
    match outcome {
        HostOutcome::Returned { value, .. } => value.clone(),
        other => other.to_value(),
    }
}

/// Why this is no success, if it is not.
pub(super) fn complaint(outcome: &HostOutcome) -> Option<String> {
    match outcome {
        HostOutcome::Applied(states) if states.is_empty() => Some("there were no states".into()),
        HostOutcome::Applied(states) => {
            let first = states.iter().find(|state| state.verdict() == Verdict::Failed)?;
            Some(format!("{} {} failed ({})", first.function, first.id, first.place))
        }
        HostOutcome::Returned { value: Value::Bool(false), .. } => Some("it returned False".into()),
        HostOutcome::Returned { retcode: 0, .. } => None,
        HostOutcome::Returned { retcode, .. } => Some(format!("the return code was {retcode}")),
        HostOutcome::Refused(problems) => Some(problems.iter().join("; ")),
        HostOutcome::Unfinished { status, error, .. } => {
            Some(format!("{}: {error}", status.keyword()))
        }
        other => (other.verdict() == Verdict::Failed).then(|| "it failed".into()),
    }
}

/// The result, with a line for each host that did not succeed; and the hosts that did.
fn judge<'r>(audience: &Audience, reports: &'r [HostReport]) -> (Outcome, Vec<&'r HostReport>) {
    let (mut lines, mut succeeded, mut failures) = (Vec::new(), Vec::new(), 0);
    for report in reports {
        let Some(reason) = complaint(&report.outcome) else {
            succeeded.push(report);
            continue;
        };
        let may_fail = audience.may_fail.iter().any(|host| **host == *report.host);
        failures += usize::from(!may_fail && !is_skipped(audience, report));
        lines.push(format!("{}: {reason}", report.host));
    }
    let was_cut_short = reports.iter().any(|report| {
        let verdict = report.outcome.verdict();
        matches!(verdict, Verdict::Unfinished(Status::Interrupted | Status::NotStarted))
    });
    let nobody_answered =
        reports.iter().all(|report| matches!(report.outcome, HostOutcome::Unfinished { .. }));
    let passed = failures <= audience.allow_fail && !was_cut_short && !nobody_answered;
    if !lines.is_empty() {
        let allowed = if passed { ", which the step allows" } else { "" };
        lines.insert(0, format!("Failed on {} of {} hosts{allowed}", lines.len(), reports.len()));
    }
    (Outcome { result: Some(passed), ..Outcome::unchanged(lines.join("\n")) }, succeeded)
}

fn is_skipped(audience: &Audience, report: &HostReport) -> bool {
    audience.skip_unreachable
        && report.outcome.verdict() == Verdict::Unfinished(Status::Unreachable)
}

fn say(outcome: &mut Outcome, what: &str, hosts: &[&HostReport]) {
    if !hosts.is_empty() {
        let line = format!("{what} {}", hosts.iter().map(|report| &report.host).join(", "));
        outcome.comment = format!("{}\n{line}", outcome.comment).trim_start().to_owned();
    }
}

fn by_host<'r>(reports: impl Iterator<Item = &'r HostReport>) -> Map {
    reports.map(|report| (&*report.host, returned(&report.outcome))).collect()
}
