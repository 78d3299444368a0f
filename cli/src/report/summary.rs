//! The closing lines: how many hosts ended how, and which ones need attention.

use std::time::Duration;

use console::Style;
use itertools::Itertools;
use push_executor::{Exit, Status, Summary, Verdict};

use crate::page::{Page, count, some_of};
use crate::terminal::Terminal;

const HOSTS_NAMED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wording {
    States,
    DryRun,
    Plain,
}

impl Wording {
    pub(super) fn of(self, verdict: Verdict) -> &'static str {
        match (verdict, self) {
            (Verdict::Succeeded | Verdict::Changed, Self::Plain) => "succeeded",
            (Verdict::Succeeded, _) => "unchanged",
            (Verdict::Changed, Self::DryRun) => "would change",
            (Verdict::Changed, _) => "changed",
            (Verdict::Failed, _) => "failed",
            (Verdict::Refused, _) => "refused",
            (Verdict::Unfinished(Status::TimedOut), _) => "timed out",
            (Verdict::Unfinished(Status::NotStarted), _) => "not started",
            (Verdict::Unfinished(status), _) => status.keyword(),
        }
    }
}

pub(super) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Succeeded => Style::new().green(),
        Verdict::Changed => Style::new().cyan(),
        Verdict::Unfinished(Status::NotStarted) => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

pub(super) fn close(page: &mut Page, summary: &Summary, wording: Wording, elapsed: Duration) {
    page.gap();
    let dry_run = if wording == Wording::DryRun { ", dry run" } else { "" };
    let line = format!("{} ({:.2} s{dry_run})", counts(summary, wording), elapsed.as_secs_f64());
    page.add(0, &Style::new().bold(), line);
    for (verdict, line) in names(summary, wording) {
        page.add(1, &style(verdict), line);
    }
}

/// For when stdout holds data: says on stderr which hosts did not succeed, if any.
pub(super) fn mention_trouble(summary: &Summary, terminal: &Terminal) {
    let names = names(summary, Wording::Plain).map(|(_, line)| line).join("\n  ");
    if !names.is_empty() {
        terminal.notice(format_args!("{}\n  {names}", counts(summary, Wording::Plain)));
    }
}

fn counts(summary: &Summary, wording: Wording) -> String {
    let groups = summary.groups().map(|(verdict, hosts)| (wording.of(verdict), hosts.len()));
    let groups =
        groups.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
    let total: usize = summary.groups().map(|(_, hosts)| hosts.len()).sum();
    let counts = groups.map(|(word, hosts)| format!("{hosts} {word}")).join(", ");
    format!("{}: {counts}", count(total, "host"))
}

/// After an interruption it also matters which hosts did finish.
fn names(summary: &Summary, wording: Wording) -> impl Iterator<Item = (Verdict, String)> {
    let was_interrupted = summary.exit() == Exit::Interrupted;
    let groups =
        summary.groups().filter(move |(verdict, _)| *verdict >= Verdict::Failed || was_interrupted);
    groups.map(move |(verdict, hosts)| {
        (verdict, format!("{}: {}", wording.of(verdict), some_of(hosts, HOSTS_NAMED)))
    })
}
