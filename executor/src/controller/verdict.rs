//! From the reports of a step's hosts to the step's own outcome.

use itertools::Itertools;
use push_modules::{StateReturn, StepTargets};
use push_value::{Map, Value, map};

use crate::model::{HostReport, Outcome, Status, Verdict};

/// As in Salt, `changes` has only the hosts that changed or failed, so `onchanges` works.
pub(super) fn of_states(
    targets: &StepTargets,
    reports: &[HostReport],
    is_test: bool,
) -> StateReturn {
    let (mut outcome, succeeded) = judge(targets, reports);
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        succeeded.into_iter().partition(|report| report.outcome.verdict() == Verdict::Changed);
    let verb = if is_test { "Would change" } else { "Changed" };
    say(&mut outcome, verb, &changed);
    say(&mut outcome, "Nothing to do on", &unchanged);

    let is_news = |report: &&HostReport| match failure_message(&report.outcome) {
        Some(_) => !is_skipped(targets, report),
        None => report.outcome.verdict() == Verdict::Changed,
    };
    let returns = by_host(reports.iter().filter(is_news));
    if !returns.is_empty() {
        outcome.changes = map! { "out" => "highstate", "ret" => returns };
        outcome.result = outcome.result.filter(|succeeded| !(is_test && *succeeded));
    }
    outcome
}

pub(super) fn of_function(
    function: &str,
    targets: &StepTargets,
    reports: &[HostReport],
) -> StateReturn {
    let (mut outcome, succeeded) = judge(targets, reports);
    say(&mut outcome, &format!("Called {function} on"), &succeeded);
    outcome.with_changes(map! { "ret" => by_host(reports.iter()) })
}

pub(super) fn of_orchestration(reports: &[HostReport], is_test: bool) -> StateReturn {
    let failure = reports.iter().find_map(|report| failure_message(&report.outcome));
    let returned = map! {
        "data" => by_host(reports.iter()),
        "outputter" => "highstate",
        "retcode" => i32::from(failure.is_some()),
    };
    let changes = map! { "return" => returned };
    match failure {
        Some(reason) => {
            StateReturn::failed(format!("The orchestration failed: {reason}")).with_changes(changes)
        }
        None if is_test => StateReturn::pending("The orchestration would run", changes),
        None => StateReturn::changed("The orchestration succeeded", changes),
    }
}

/// What a host returned, as Salt has it under `ret`.
pub(super) fn returned(outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Returned { value, .. } => value.clone(),
        other => other.to_value(),
    }
}

/// Why this is no success, if it is not.
pub(super) fn failure_message(outcome: &Outcome) -> Option<String> {
    match outcome {
        Outcome::Applied(states) if states.is_empty() => Some("there were no states".into()),
        Outcome::Applied(states) => {
            let first = states.iter().find(|state| state.verdict() == Verdict::Failed)?;
            Some(format!("{} {} failed ({})", first.function, first.id, first.place))
        }
        Outcome::Returned { value: Value::Bool(false), .. } => Some("it returned False".into()),
        Outcome::Returned { retcode: 0, .. } => None,
        Outcome::Returned { retcode, .. } => Some(format!("the return code was {retcode}")),
        Outcome::Refused(problems) => Some(problems.iter().join("; ")),
        Outcome::Unfinished { status, error, .. } => Some(format!("{}: {error}", status.keyword())),
        other => (other.verdict() == Verdict::Failed).then(|| "it failed".into()),
    }
}

/// The result, with a line for each host that did not succeed; and the hosts that did.
fn judge<'r>(
    targets: &StepTargets,
    reports: &'r [HostReport],
) -> (StateReturn, Vec<&'r HostReport>) {
    let (mut lines, mut succeeded, mut failures) = (Vec::new(), Vec::new(), 0);
    for report in reports {
        let Some(reason) = failure_message(&report.outcome) else {
            succeeded.push(report);
            continue;
        };
        let may_fail = targets.may_fail.iter().any(|host| **host == *report.host);
        failures += usize::from(!may_fail && !is_skipped(targets, report));
        lines.push(format!("{}: {reason}", report.host));
    }
    let was_cut_short = reports.iter().any(|report| {
        let verdict = report.outcome.verdict();
        matches!(verdict, Verdict::Unfinished(Status::Interrupted | Status::NotStarted))
    });
    let nobody_answered =
        reports.iter().all(|report| matches!(report.outcome, Outcome::Unfinished { .. }));
    let passed = failures <= targets.allow_fail && !was_cut_short && !nobody_answered;
    if !lines.is_empty() {
        let allowed = if passed { ", which the step allows" } else { "" };
        lines.insert(0, format!("Failed on {} of {} hosts{allowed}", lines.len(), reports.len()));
    }
    (StateReturn { result: Some(passed), ..StateReturn::unchanged(lines.join("\n")) }, succeeded)
}

fn is_skipped(targets: &StepTargets, report: &HostReport) -> bool {
    targets.skip_unreachable && report.outcome.verdict() == Verdict::Unfinished(Status::Unreachable)
}

fn say(outcome: &mut StateReturn, what: &str, hosts: &[&HostReport]) {
    if !hosts.is_empty() {
        let line = format!("{what} {}", hosts.iter().map(|report| &report.host).join(", "));
        outcome.comment = format!("{}\n{line}", outcome.comment).trim_start().to_owned();
    }
}

fn by_host<'r>(reports: impl Iterator<Item = &'r HostReport>) -> Map {
    reports.map(|report| (&*report.host, returned(&report.outcome))).collect()
}
