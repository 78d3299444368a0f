//! The parts of an outcome, in words. None of them has a time or a process id, so that hosts that
//! did the same read the same.

use console::Style;
use itertools::Itertools;
use push_executor::{CommandOutput, DECIDED_AT_APPLY, Map, Value, Verdict};

use super::folding::Folding;
use super::nested;
use crate::output::view::{Body, State, View};
use crate::output::{JobDescription, Labels};
use crate::ui::host_ranges::folded;
use crate::ui::page::{Page, count, headline, value_text};
use crate::ui::spool::Spool;

/// A host with more changed states than this shows them in brief.
const MOST_IN_FULL: usize = 10;

#[derive(Clone, Copy, Default)]
pub(crate) struct Formatter {
    pub(crate) labels: Labels,
    /// Also show states that changed nothing.
    pub(crate) verbose: bool,
}

impl Formatter {
    pub(crate) fn new(job: &JobDescription, verbose: bool) -> Self {
        Self { labels: Labels::for_job(job), verbose }
    }

    /// What follows the host's name. Empty for a command that worked.
    pub(crate) fn heading(self, view: &View) -> String {
        match view.body {
            Body::Applied => self.tally(&view.states),
            Body::Compiled(chunks) => count(chunks.len(), "state"),
            Body::Ran(CommandOutput { retcode: 0, .. }) | Body::Returned { retcode: 0, .. } => {
                String::new()
            }
            Body::Ran(&CommandOutput { retcode, .. }) | Body::Returned { retcode, .. } => {
                format!("failed with status {retcode}")
            }
            _ => self.labels.of(view.verdict).to_owned(),
        }
    }

    pub(crate) fn tally(self, states: &[State]) -> String {
        let counts = states.iter().counts_by(|state| state.verdict).into_iter().sorted().rev();
        let mut counts = counts.map(|(verdict, n)| format!("{n} {}", self.labels.of(verdict)));
        let open =
            states.iter().filter(|state| state.warnings.iter().any(|it| is_mark(it))).count();
        match (states.len(), open) {
            (0, _) => "no states".into(),
            (_, 0) => counts.join(", "),
            _ => format!("{}; {open} of them {DECIDED_AT_APPLY}", counts.join(", ")),
        }
    }

    /// All but the heading and the states.
    pub(crate) fn body(self, page: &mut Page, view: &View) {
        match &view.body {
            Body::Listed | Body::Applied => {}
            Body::Compiled(chunks) => chunks.iter().for_each(|low| chunk(page, low)),
            Body::Ran(output) => command_output(page, output),
            Body::Returned { value, .. } => nested::value(page, 0, &without_pids(value)),
            Body::Refused(problems) => problems.iter().for_each(|problem| page.plain(0, problem)),
            Body::Unfinished(error) => {
                page.plain(0, error);
                if !view.states.is_empty() {
                    page.plain(0, format_args!("Before that: {}", self.tally(&view.states)));
                }
            }
        }
    }

    pub(crate) fn mentions(self, state: &State) -> bool {
        self.verbose
            || state.verdict != Verdict::Succeeded
            || !state.warnings.iter().all(|it| is_mark(it))
    }

    /// Whether a host has changed so much that its states are shown in brief.
    pub(crate) fn is_brief(self, view: &View) -> bool {
        let changed = view.states.iter().filter(|state| state.verdict == Verdict::Changed);
        self.labels == Labels::States && !self.verbose && changed.count() > MOST_IN_FULL
    }

    /// `changed: file.managed motd (site.sls:3)`.
    pub(crate) fn title(self, state: &State) -> String {
        format!("{}: {} ({})", self.labels.of(state.verdict), state.label(), state.origin())
    }

    /// A state's comment, changes and warnings, with the hosts of a step folded below it.
    pub(crate) fn detail(self, page: &mut Page, state: &State) {
        state_detail(page, state);
        let hosts = state.hosts();
        if !hosts.is_empty() {
            let mut folding = Folding::new(self, Spool::in_memory(page.medium()));
            for (position, (host, view)) in hosts.iter().enumerate() {
                folding.add(position, host.as_str().into(), view);
            }
            folding.print(page, |_| true);
        }
    }
}

fn is_mark(warning: &str) -> bool {
    warning.starts_with(DECIDED_AT_APPLY)
}

/// Of a state that has changed: the lines that it changed, what its command printed, and its warnings.
pub(crate) fn brief_detail(page: &mut Page, state: &State) {
    for (key, change) in state.changes {
        match (key.as_str(), change.as_str()) {
            (Some(key @ ("stdout" | "stderr")), _) if change.is_truthy() => {
                nested::entry(page, 0, &format!("{key}:"), change)
            }
            (Some("diff"), Some(diff)) if diff.contains("\n@@ ") => {
                nested::entry(page, 0, "diff:", change)
            }
            _ => {}
        }
    }
    warnings(page, state);
}

/// A state's detail without the hosts of a step.
pub(crate) fn state_detail(page: &mut Page, state: &State) {
    if state.name.as_str() != Some(state.id) {
        nested::entry(page, 0, "name:", state.name);
    }
    if let Some(returns) = state.returns() {
        state.comment.lines().for_each(|line| page.plain(0, with_hosts_folded(line, returns)));
    } else {
        page.plain(0, state.comment);
        for (key, change) in state.changes.iter().filter(|(key, it)| !is_noise(key, it)) {
            nested::entry(page, 0, &format!("{key}:"), &without_pids(change));
        }
    }
    warnings(page, state);
}

fn warnings(page: &mut Page, state: &State) {
    for warning in &state.warnings {
        let label = if is_mark(warning) { "" } else { "warning: " };
        page.add(0, &Style::new().yellow(), format_args!("{label}{warning}"));
    }
}

/// A line of a step's comment may end in a list of its hosts.
fn with_hosts_folded(line: &str, returns: &Map) -> String {
    let words = line.split(' ').collect_vec();
    let hosts = words.iter().rev().map(|word| word.trim_end_matches(','));
    let mut hosts = hosts.take_while(|word| returns.contains_key(*word)).collect_vec();
    hosts.reverse();
    match line.strip_suffix(&hosts.join(", ")) {
        Some(start) => start.to_owned() + &folded(&hosts),
        None => line.to_owned(),
    }
}

/// Why a state failed, in one line: its comment, and the last line of its command's stderr.
pub(crate) fn cause(state: &State) -> String {
    let stderr = state.changes.get("stderr").map(value_text).unwrap_or_default();
    headline(state.comment) + &last_line(&stderr)
}

/// Why a host did not succeed, in one line.
pub(crate) fn error_message(view: &View) -> String {
    match &view.body {
        Body::Unfinished(error) => error.lines().join(" "),
        Body::Refused(problems) => problems.iter().take(1).flat_map(|it| it.lines()).join(" "),
        Body::Ran(output) => {
            Formatter::default().heading(view)
                + &last_line(&String::from_utf8_lossy(&output.stderr))
        }
        Body::Returned { value, .. } => headline(&value_text(value)),
        Body::Listed | Body::Compiled(_) | Body::Applied => {
            let failed = view.states.iter().find(|state| state.verdict == Verdict::Failed);
            let line = |it: &State| format!("{} ({}): {}", it.label(), it.origin(), cause(it));
            failed.map(line).unwrap_or_default()
        }
    }
}

fn last_line(stderr: &str) -> String {
    let last = stderr.lines().rfind(|line| !line.trim().is_empty());
    last.map(|line| format!(": {}", headline(line))).unwrap_or_default()
}

/// What every command reports, and nobody reads.
fn is_noise(key: &Value, change: &Value) -> bool {
    match key.as_str() {
        Some("pid") => true,
        Some("retcode" | "stdout" | "stderr") => !change.is_truthy(),
        _ => false,
    }
}

/// Drops the process id of each command that has ended.
fn without_pids(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_pids).collect(),
        Value::Map(map) => {
            let is_command = map.contains_key("retcode") && map.contains_key("stdout");
            let kept = map.iter().filter(|(key, _)| !is_command || key.as_str() != Some("pid"));
            kept.map(|(key, value)| (key.clone(), without_pids(value))).collect::<Map>().into()
        }
        scalar => scalar.clone(),
    }
}

const IN_CHUNK_TITLE: [&str; 5] = ["state", "fun", "__id__", "__sls__", "__env__"];

pub(crate) fn chunk_title(low: &Map) -> String {
    let [state, function, id, sls, _] =
        IN_CHUNK_TITLE.map(|key| low.get(key).cloned().unwrap_or_default());
    format!("{state}.{function} {} (in {sls})", headline(&id.to_string()))
}

fn chunk(page: &mut Page, low: &Map) {
    page.add(0, &Style::new().bold(), chunk_title(low));
    let mut arguments = low.clone();
    arguments.retain(|key, _| key.as_str().is_none_or(|key| !IN_CHUNK_TITLE.contains(&key)));
    nested::mapping(page, 1, &arguments);
}

pub(crate) const TRUNCATED: &str = "(truncated: it printed more than --max-output)";

fn command_output(page: &mut Page, output: &CommandOutput) {
    page.plain(0, String::from_utf8_lossy(&output.stdout));
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        page.add(0, &Style::new().red(), format_args!("stderr: {line}"));
    }
    if output.truncated {
        page.add(0, &Style::new().yellow(), TRUNCATED);
    }
}
