use std::sync::Arc;
use std::time::Duration;

use console::Style;
use itertools::Itertools;
use push_executor::{
    CommandOutput, HostReport, Map, Outcome, StateResult, Summary, Value, Verdict,
};

use super::summary::{self, Wording};
use super::{Reporter, Subject, nested};
use crate::page::{Page, count, headline};
use crate::terminal::Terminal;

/// A block for each host as it finishes, then a summary.
pub(super) struct Readable {
    verbose: bool,
    wording: Wording,
}

impl Readable {
    pub(super) fn new(verbose: bool) -> Self {
        Self { verbose, wording: Wording::Plain }
    }

    fn heading(&self, report: &HostReport) -> String {
        let mut details = Vec::new();
        match &report.outcome {
            Outcome::Applied(states) => details.push(self.tally(states)),
            Outcome::Compiled(chunks) => details.push(count(chunks.len(), "state")),
            Outcome::Ran(CommandOutput { retcode, .. }) | Outcome::Returned { retcode, .. } => {
                details.extend((*retcode != 0).then(|| format!("failed with status {retcode}")));
            }
            other => details.push(self.wording.of(other.verdict()).to_owned()),
        }
        if self.verbose {
            details.push(format!(
                "{} in {:.2} s",
                count(report.round_trips, "round trip"),
                report.duration.as_secs_f64()
            ));
        }
        format!("{}: {}", report.host, details.join("; ")).trim_end().to_owned()
    }

    fn tally(&self, states: &[Arc<StateResult>]) -> String {
        let counts = states.iter().counts_by(|state| state.verdict());
        let mut counts = counts
            .into_iter()
            .sorted()
            .rev()
            .map(|(verdict, n)| format!("{n} {}", self.wording.of(verdict)));
        if states.is_empty() { "no states".into() } else { counts.join(", ") }
    }

    fn states(&self, page: &mut Page, states: &[Arc<StateResult>]) {
        for state in states {
            let verdict = state.verdict();
            if verdict == Verdict::Succeeded && state.warnings.is_empty() && !self.verbose {
                continue;
            }
            let StateResult { function, id, name, place, .. } = &**state;
            let word = self.wording.of(verdict);
            page.add(
                1,
                &summary::style(verdict),
                format_args!("{word}: {function} {} ({place})", headline(id)),
            );
            if name.as_str() != Some(id) {
                nested::entry(page, 2, "name:", name);
            }
            page.plain(2, &state.comment);
            for (key, change) in
                state.changes.iter().filter(|(key, change)| self.verbose || !is_noise(key, change))
            {
                nested::entry(page, 2, &format!("{key}:"), change);
            }
            for warning in &state.warnings {
                page.add(2, &Style::new().yellow(), format_args!("warning: {warning}"));
            }
        }
    }
}

impl Reporter for Readable {
    fn start(&mut self, subject: &Subject, _: &[Arc<str>], _: &Terminal) {
        self.wording = match subject.runs_states {
            true if subject.test => Wording::DryRun,
            true => Wording::States,
            false => Wording::Plain,
        };
    }

    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let mut page = terminal.page();
        page.add(0, &summary::style(report.outcome.verdict()).bold(), self.heading(report));
        match &report.outcome {
            Outcome::Listed => {}
            Outcome::Compiled(chunks) => chunks.iter().for_each(|low| chunk(&mut page, low)),
            Outcome::Applied(states) => self.states(&mut page, states),
            Outcome::Ran(output) => command_output(&mut page, output),
            Outcome::Returned { value, .. } => nested::value(&mut page, 1, value),
            Outcome::Refused(problems) => {
                problems.iter().for_each(|problem| page.plain(1, problem))
            }
            Outcome::Unfinished { error, states, .. } => {
                page.plain(1, error);
                if !states.is_empty() {
                    page.plain(1, format_args!("Before that: {}", self.tally(states)));
                    self.states(&mut page, states);
                }
            }
        }
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal) {
        if self.wording == Wording::Plain {
            summary::mention_trouble(summary, terminal);
        } else if summary.groups().next().is_some() {
            summary::close(&mut terminal.page(), summary, self.wording, elapsed);
        }
    }
}

/// What every command reports, and nobody reads.
fn is_noise(key: &Value, change: &Value) -> bool {
    match key.as_str() {
        Some("pid") => true,
        Some("retcode" | "stdout" | "stderr") => !change.is_truthy(),
        _ => false,
    }
}

fn chunk(page: &mut Page, low: &Map) {
    const IN_HEADING: [&str; 5] = ["state", "fun", "__id__", "__sls__", "__env__"];
    let [state, function, id, sls, _] =
        IN_HEADING.map(|key| low.get(key).cloned().unwrap_or_default());
    page.add(
        1,
        &Style::new().bold(),
        format_args!("{state}.{function} {} (in {sls})", headline(&id.to_string())),
    );
    let mut arguments = low.clone();
    arguments.retain(|key, _| key.as_str().is_none_or(|key| !IN_HEADING.contains(&key)));
    nested::mapping(page, 2, &arguments);
}

fn command_output(page: &mut Page, output: &CommandOutput) {
    page.plain(1, String::from_utf8_lossy(&output.stdout));
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        page.add(1, &Style::new().red(), format_args!("stderr: {line}"));
    }
    if output.truncated {
        page.add(1, &Style::new().yellow(), "(truncated: it printed more than --max-output)");
    }
}
