//! The results of states, laid out as by Salt's `highstate` outputter.

use std::sync::Arc;

use clap::ValueEnum;
use console::Style;
use itertools::Itertools;
use push_executor::{StateResult, Value, Verdict};

use super::nested;
use crate::ui::page::Page;

/// The column of a state's values, in steps of two spaces.
const VALUES: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum StateOutput {
    Full,
    Terse,
    Mixed,
    Changes,
    FullId,
    TerseId,
    MixedId,
    ChangesId,
}

pub(crate) struct Highstate {
    pub(crate) mode: StateOutput,
    pub(crate) shows_unchanged: bool,
}

impl Highstate {
    pub(crate) fn host(&self, page: &mut Page, host: &str, states: &[Arc<StateResult>]) {
        use StateOutput::{Changes, ChangesId, Full, FullId, Mixed, MixedId, Terse, TerseId};
        let worst = states.iter().max_by_key(|state| state.verdict());
        page.add(0, &worst.map_or(Style::new(), |it| style(it)), format_args!("{host}:"));
        for state in states {
            let verdict = state.verdict();
            let is_terse = match self.mode {
                _ if verdict == Verdict::Succeeded && !self.shows_unchanged => continue,
                Full | FullId => false,
                Terse | TerseId => true,
                Mixed | MixedId => verdict != Verdict::Failed,
                Changes | ChangesId => verdict == Verdict::Succeeded,
            };
            let name = match self.mode {
                FullId | TerseId | MixedId | ChangesId => state.id.clone(),
                _ => state.name.to_string(),
            };
            if is_terse { terse(page, state, &name) } else { full(page, state, &name) }
        }
        summary(page, host, states);
    }
}

fn style(state: &StateResult) -> Style {
    match state.result {
        Some(false) => Style::new().red(),
        None => Style::new().yellow(),
        Some(true) if state.changes.is_empty() => Style::new().green(),
        Some(true) => Style::new().cyan(),
    }
}

fn milliseconds(state: &StateResult) -> f64 {
    state.duration.as_micros() as f64 / 1000.0
}

fn terse(page: &mut Page, state: &StateResult, name: &str) {
    let result = match state.result {
        Some(false) => "Failed",
        None => "Differs",
        Some(true) if state.changes.is_empty() => "Clean",
        Some(true) => "Changed",
    };
    let (function, started, took) =
        (&state.function, state.start_time().unwrap_or_default(), milliseconds(state));
    let line = format!(
        "Name: {name} - Function: {function} - Result: {result} - Started: {started} - Duration: {took:?} ms"
    );
    page.add(1, &style(state), line);
}

fn full(page: &mut Page, state: &StateResult, name: &str) {
    let style = style(state);
    let field = |page: &mut Page, label: &str, text: &str| {
        let text = text.replace('\n', &format!("\n{}", "  ".repeat(VALUES)));
        page.add(0, &style, format_args!("{label:>12}: {text}"));
    };
    page.add(0, &style, "----------");
    field(page, "ID", &state.id);
    field(page, "Function", &state.function);
    if name != state.id {
        field(page, "Name", name);
    }
    field(page, "Result", &Value::from(state.result).to_string());
    field(page, "Comment", state.comment.trim());
    field(page, "Started", &state.start_time().unwrap_or_default());
    field(page, "Duration", &format!("{:?} ms", milliseconds(state)));
    field(page, "Changes", "  ");
    if !state.changes.is_empty() {
        nested::mapping(page, VALUES, &state.changes);
    }
    if !state.warnings.is_empty() {
        field(page, "Warnings", &state.warnings.join("\n"));
    }
}

fn summary(page: &mut Page, host: &str, states: &[Arc<StateResult>]) {
    let count = |holds: fn(&StateResult) -> bool| states.iter().filter(|it| holds(it)).count();
    let by_result = states.iter().counts_by(|state| state.result);
    let digits = by_result.values().max().map_or(0, |most| most.to_string().len());
    let width = "Succeeded: ".len() + digits;
    let tally = |label: &str, count: usize| {
        format!("{label}: {count:>room$}", room = width.saturating_sub(label.len() + 2))
    };
    let remarks = [
        ("unchanged", count(|state| state.result.is_none())),
        ("changed", count(|state| !state.changes.is_empty())),
    ];
    let remarks = remarks.iter().filter(|(_, count)| *count > 0);
    let remarks = remarks.map(|(label, count)| format!("{label}={count}")).join(", ");
    let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
    let (failed, warned) =
        (count(|it| it.result == Some(false)), count(|it| !it.warnings.is_empty()));
    let (time, unit) = match states.iter().map(|state| milliseconds(state)).sum::<f64>() {
        total if total > 999.0 => (total / 1000.0, "s"),
        total => (total.abs(), "ms"),
    };

    let (rule, cyan, red) = ("-".repeat(width), Style::new().cyan(), Style::new().red());
    page.gap();
    page.add(0, &cyan, format_args!("Summary for {host}\n{rule}"));
    page.add(0, &Style::new().green(), tally("Succeeded", states.len() - failed) + &remarks);
    page.add(0, if failed > 0 { &red } else { &cyan }, tally("Failed", failed));
    if warned > 0 {
        page.add(0, &red, tally("Warnings", warned));
    }
    page.add(0, &cyan, format_args!("{rule}\nTotal states run: {:>1$}", states.len(), width - 7));
    page.add(0, &cyan, format_args!("Total run time: {time:>0$.3} {unit}", width - 5));
}
