//! The queue, for people and as JSON.

use std::time::Duration;

use console::Style;
use push_executor::Map;
use push_reactor::{Reaction, ReactionState, Status};

use crate::output::json::object::Object;
use crate::ui::page::{Page, printable};
use crate::ui::terminal::Terminal;

/// Queued reactions all wait for the same thing, and `push reactor list` has the rest.
const QUEUED_SHOWN: usize = 20;
const FAILED_SHOWN: usize = 20;

pub(super) fn json(members: Map, terminal: &Terminal) {
    let mut object = Object::default();
    for (position, (key, value)) in members.iter().enumerate() {
        object.add(position, &key.to_string(), value, terminal);
    }
    object.close(terminal);
}

pub(super) fn status(status: &Status, terminal: &Terminal) {
    let (mut page, stats) = (terminal.stdout(), &status.stats);
    let counts = format!(
        "{} queued, {} running, {} done, {} failed, {} ignored, {} dismissed",
        stats.queued, stats.running, stats.done, stats.failed, stats.ignored, stats.dismissed
    );
    let events =
        format!("{} accepted, {} merged, {} refused", stats.accepted, stats.merged, stats.refused);
    let mut row =
        |label: &str, text: &str| page.plain(0, format_args!("{label:13}{}", printable(text)));
    row("reactions:", &counts);
    row("oldest wait:", &span(stats.oldest_wait));
    row("events:", &events);
    row(
        "limits:",
        &format!(
            "reactor_worker_threads: {}, reactor_worker_hwm: {}",
            status.worker_threads, status.worker_hwm
        ),
    );
    if status.reactors.is_empty() {
        row("reactor:", "none is running");
    }
    for reactor in &status.reactors {
        let trouble =
            reactor.trouble.as_ref().map(|it| format!(", held up by {it}")).unwrap_or_default();
        row(
            "reactor:",
            &format!(
                "{}, {} of {} workers busy{trouble}",
                reactor.name, reactor.running, reactor.worker_threads
            ),
        );
    }

    let (running, queued): (Vec<_>, Vec<_>) =
        status.waiting.iter().partition(|reaction| reaction.state == ReactionState::Running);
    section(&mut page, &running, usize::MAX);
    section(&mut page, &queued, QUEUED_SHOWN);
    section(&mut page, &Vec::from_iter(status.failures.iter().rev()), FAILED_SHOWN);
}

pub(super) fn list(reactions: &[Reaction], terminal: &Terminal) {
    let mut page = terminal.stdout();
    reactions.iter().for_each(|reaction| entry(&mut page, reaction));
}

fn section(page: &mut Page, reactions: &[&Reaction], most: usize) {
    let Some(first) = reactions.first() else { return };
    page.gap();
    reactions.iter().take(most).for_each(|reaction| entry(page, reaction));
    if let Some(more @ 1..) = reactions.len().checked_sub(most) {
        let state = first.state.keyword();
        page.plain(0, format_args!("and {more} more: push reactor list --state {state}"));
    }
}

fn entry(page: &mut Page, reaction: &Reaction) {
    let Reaction { id, state, tag, .. } = reaction;
    let (age, style) = match (span(reaction.age), state) {
        (age, ReactionState::Queued | ReactionState::Running) => {
            (format!("for {age}"), Style::new())
        }
        (age, ReactionState::Failed) => (format!("{age} ago"), Style::new().red()),
        (age, _) => (format!("{age} ago"), Style::new()),
    };
    let mut line = format!("{id}  {} {age}  {tag}", state.keyword());
    line.extend(reaction.file.iter().map(|file| format!("  {file}")));
    line.extend(reaction.name.iter().map(|name| format!(" '{name}'")));
    line.extend(reaction.job.iter().map(|job| format!("  job {job}")));
    page.add(0, &style, printable(&line));
    if let Some(what) = &reaction.waits_for {
        page.plain(1, format_args!("waits for {what}"));
    }
    if let Some(reason) = &reaction.reason {
        page.plain(1, reason);
    }
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        0..120 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 120..7_200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3_600),
    }
}
