//! `--out terse`: lines that each begin with their host, printed as it finishes.

use std::fmt::Display;
use std::time::Duration;

use console::Style;
use push_executor::{HostReport, Summary, Value, Verdict};

use super::formatter::{Formatter, TRUNCATED, cause, chunk_title};
use super::summary;
use crate::output::view::{Body, View};
use crate::output::{CommandLines, ReportContext, Reporter, style};
use crate::ui::page::{Page, value_text};

pub(crate) struct Terse {
    verbose: bool,
    /// What a command printed has gone elsewhere: it was streamed, or written to files.
    omits_output: bool,
    /// The files have all of it, so nothing that was asked for is truncated.
    is_only_saved: bool,
}

impl Terse {
    pub(crate) fn new(verbose: bool, lines: &CommandLines) -> Self {
        Self {
            verbose,
            omits_output: lines.stream || lines.out_dir.is_some(),
            is_only_saved: lines.out_dir.is_some() && !lines.stream,
        }
    }

    fn lines(&self, formatter: Formatter, page: &mut Page, host: &str, view: &View) {
        for state in view.states.iter().filter(|state| formatter.mentions(state)) {
            for (inner, view) in state.hosts() {
                self.lines(formatter, page, &format!("{host}: {}: {inner}", state.id), &view);
            }
            let why = if state.verdict == Verdict::Failed {
                format!(": {}", cause(state))
            } else {
                String::new()
            };
            prefixed(page, host, &style(state.verdict), formatter.title(state) + &why);
            for warning in &state.warnings {
                prefixed(page, host, &Style::new().yellow(), format_args!("warning: {warning}"));
            }
        }
        let (plain, colour, heading) = (Style::new(), style(view.verdict), formatter.heading(view));
        let mut add = |style: &Style, text: &dyn Display| prefixed(page, host, style, text);
        match &view.body {
            Body::Listed | Body::Applied => {}
            Body::Compiled(chunks) => chunks.iter().for_each(|low| add(&plain, &chunk_title(low))),
            Body::Ran(output) => {
                if !self.omits_output {
                    add(&plain, &String::from_utf8_lossy(&output.stdout));
                    for line in String::from_utf8_lossy(&output.stderr).lines() {
                        add(&Style::new().red(), &format_args!("stderr: {line}"));
                    }
                }
                if output.truncated && !self.is_only_saved {
                    add(&Style::new().yellow(), &TRUNCATED);
                }
                if !self.omits_output && output.retcode == 0 && output.stdout.is_empty() {
                    add(&colour, &"succeeded");
                }
            }
            Body::Returned { value: value @ (Value::List(_) | Value::Map(_)), .. } => {
                add(&plain, &serde_json::to_string(value).unwrap_or_default());
            }
            Body::Returned { value, .. } => {
                add(&plain, &(value_text(value).trim_end().to_owned() + "\n"))
            }
            Body::Refused(problems) => {
                return problems
                    .iter()
                    .for_each(|it| add(&colour, &format_args!("{heading}: {it}")));
            }
            Body::Unfinished(error) => return add(&colour, &format_args!("{heading}: {error}")),
        }
        add(&colour.bold(), &heading);
    }
}

impl Reporter for Terse {
    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        let mut page =
            if self.omits_output { context.terminal.stderr() } else { context.terminal.stdout() };
        let formatter = Formatter::new(&context.job, self.verbose);
        self.lines(formatter, &mut page, &report.host, &View::of(&report.outcome));
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        summary::close(summary, elapsed, context);
    }
}

/// Adds each line of `text` after the host's id.
pub(crate) fn prefixed(page: &mut Page, host: &str, style: &Style, text: impl Display) {
    for line in text.to_string().lines() {
        page.add(0, style, format_args!("{host}: {line}"));
    }
}
