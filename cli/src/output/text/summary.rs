//! The closing lines: how many hosts ended how, which ones need attention, and how to retry them.

use std::time::Duration;

use console::Style;
use itertools::Itertools;
use push_executor::{Exit, Summary, Verdict};

use crate::output::{JobDescription, Kind, Labels, ReportContext, style};
use crate::ui::host_ranges::abbreviated;
use crate::ui::page::{Page, count};

const MAX_NAMES_WIDTH: usize = 1000;

/// After states, a summary is part of the results. After anything else it only lists failures.
pub(crate) fn close(summary: &Summary, elapsed: Duration, context: &ReportContext) {
    if context.job.runs_states {
        print(&mut context.terminal.stdout(), &context.job, summary, elapsed);
    } else {
        print_failures(summary, context);
    }
}

pub(crate) fn print(page: &mut Page, job: &JobDescription, summary: &Summary, elapsed: Duration) {
    if summary.groups().next().is_some() {
        let labels = Labels::for_job(job);
        if job.kind != Kind::Orchestrate {
            page.gap();
        }
        page.add(0, &Style::new().bold(), headline(job, summary, elapsed));
        failures(page, job, summary, labels);
    }
}

/// For when stdout holds data: says on stderr which hosts did not succeed, if any.
pub(crate) fn print_failures(summary: &Summary, context: &ReportContext) {
    if listed_groups(summary).next().is_some() {
        let (job, mut page) = (&context.job, context.terminal.stderr());
        page.plain(0, counts(job, summary, Labels::Plain));
        failures(&mut page, job, summary, Labels::Plain);
    }
}

/// `3 hosts: 2 unchanged, 1 failed (0.25 s)`.
pub(crate) fn headline(job: &JobDescription, summary: &Summary, elapsed: Duration) -> String {
    let labels = Labels::for_job(job);
    let dry_run = if labels == Labels::DryRun { ", dry run" } else { "" };
    format!("{} ({:.2} s{dry_run})", counts(job, summary, labels), elapsed.as_secs_f64())
}

/// The command that takes up the hosts that did not succeed, if that could help.
pub(crate) fn retry(job: &JobDescription, summary: &Summary) -> Option<String> {
    let id = job.id.as_ref().filter(|_| summary.is_worth_retrying())?;
    Some(format!("push jobs retry {id}"))
}

fn failures(page: &mut Page, job: &JobDescription, summary: &Summary, labels: Labels) {
    for (verdict, hosts) in listed_groups(summary).filter(|_| job.kind != Kind::Orchestrate) {
        let hosts = abbreviated(hosts, MAX_NAMES_WIDTH);
        page.add(1, &style(verdict), format_args!("{}: {hosts}", labels.of(verdict)));
    }
    if let Some(command) = retry(job, summary) {
        page.plain(0, format_args!("To retry: {command}"));
    }
}

fn counts(job: &JobDescription, summary: &Summary, labels: Labels) -> String {
    if let (Kind::Orchestrate, Some((verdict, _))) = (job.kind, summary.groups().next()) {
        return format!("Orchestration: {}", labels.of(verdict));
    }
    let groups = summary.groups().map(|(verdict, hosts)| (labels.of(verdict), hosts.len()));
    let groups =
        groups.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
    let total: usize = summary.groups().map(|(_, hosts)| hosts.len()).sum();
    let counts = groups.map(|(word, hosts)| format!("{hosts} {word}")).join(", ");
    if total == 0 {
        "no host matched".into()
    } else {
        format!("{}: {counts}", count(total, "host"))
    }
}

/// After an interruption it also matters which hosts did finish.
fn listed_groups(summary: &Summary) -> impl Iterator<Item = (Verdict, &[std::sync::Arc<str>])> {
    let was_interrupted = summary.exit() == Exit::Interrupted;
    summary.groups().filter(move |(verdict, _)| *verdict >= Verdict::Failed || was_interrupted)
}
