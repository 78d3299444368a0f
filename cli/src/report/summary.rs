//! The closing lines: how many hosts ended how, which ones need attention, and how to retry them.

use std::time::Duration;

use console::Style;
use itertools::Itertools;
use push_executor::{Exit, Summary, Verdict};

use super::{Kind, ReportContext, Subject, Wording, style};
use crate::names::briefly;
use crate::page::{Page, count};

const ROOM_FOR_NAMES: usize = 1000;

/// After states, a summary is part of the results. After anything else it only tells of trouble.
pub(super) fn close(summary: &Summary, elapsed: Duration, context: &ReportContext) {
    if context.job.runs_states {
        in_full(&mut context.terminal.page(), &context.job, summary, elapsed);
    } else {
        mention_trouble(summary, context);
    }
}

pub(super) fn in_full(page: &mut Page, subject: &Subject, summary: &Summary, elapsed: Duration) {
    if summary.groups().next().is_some() {
        let wording = Wording::for_subject(subject);
        if subject.kind != Kind::Orchestrate {
            page.gap();
        }
        page.add(0, &Style::new().bold(), headline(subject, summary, elapsed));
        trouble(page, subject, summary, wording);
    }
}

/// For when stdout holds data: says on stderr which hosts did not succeed, if any.
pub(super) fn mention_trouble(summary: &Summary, context: &ReportContext) {
    if worth_naming(summary).next().is_some() {
        let (subject, mut page) = (&context.job, context.terminal.aside());
        page.plain(0, counts(subject, summary, Wording::Plain));
        trouble(&mut page, subject, summary, Wording::Plain);
    }
}

/// `3 hosts: 2 unchanged, 1 failed (0.25 s)`.
pub(super) fn headline(subject: &Subject, summary: &Summary, elapsed: Duration) -> String {
    let wording = Wording::for_subject(subject);
    let dry_run = if wording == Wording::DryRun { ", dry run" } else { "" };
    format!("{} ({:.2} s{dry_run})", counts(subject, summary, wording), elapsed.as_secs_f64())
}

/// The command that takes up the hosts that did not succeed, if that could help.
pub(super) fn retry(subject: &Subject, summary: &Summary) -> Option<String> {
    let id = subject.id.as_ref().filter(|_| summary.is_worth_retrying())?;
    Some(format!("push jobs retry {id}"))
}

fn trouble(page: &mut Page, subject: &Subject, summary: &Summary, wording: Wording) {
    for (verdict, hosts) in worth_naming(summary).filter(|_| subject.kind != Kind::Orchestrate) {
        let hosts = briefly(hosts, ROOM_FOR_NAMES);
        page.add(1, &style(verdict), format_args!("{}: {hosts}", wording.of(verdict)));
    }
    if let Some(command) = retry(subject, summary) {
        page.plain(0, format_args!("To retry: {command}"));
    }
}

fn counts(subject: &Subject, summary: &Summary, wording: Wording) -> String {
    if let (Kind::Orchestrate, Some((verdict, _))) = (subject.kind, summary.groups().next()) {
        return format!("Orchestration: {}", wording.of(verdict));
    }
    let groups = summary.groups().map(|(verdict, hosts)| (wording.of(verdict), hosts.len()));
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
fn worth_naming(summary: &Summary) -> impl Iterator<Item = (Verdict, &[std::sync::Arc<str>])> {
    let was_interrupted = summary.exit() == Exit::Interrupted;
    summary.groups().filter(move |(verdict, _)| *verdict >= Verdict::Failed || was_interrupted)
}
