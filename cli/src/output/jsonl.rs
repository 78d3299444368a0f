//! `--out jsonl`: one object a line for each event, as it happens. docs/output.md has the schema,
//! to which keys and events may only be added.

use std::sync::Arc;
use std::time::Duration;

use push_executor::{Event, Exit, HostReport, Map, Stage, Stream, Summary, Value, Verdict, map};

use super::labels::keyword;
use super::text::summary;
use super::view::split_steps;
use super::{NO_MATCH, ReportContext, Reporter};
use crate::ui::escape;
use crate::ui::terminal::Terminal;

const VERSION: i32 = 1;

pub(super) struct JsonLines;

impl Reporter for JsonLines {
    fn start(&mut self, context: &ReportContext) {
        let ReportContext { job, hosts, terminal } = context;
        start(job.kind.keyword(), job.id.as_deref(), job.test, ids(hosts), terminal);
    }

    fn event(&mut self, event: &Event, context: &ReportContext) {
        let (steps, event) = split_steps(event);
        let (name, mut fields) = match event {
            Event::Warning(message) => ("warning", map! { "message" => message }),
            Event::Stopping => ("stopping", Map::new()),
            Event::Wave { number, of, hosts, .. } => {
                ("wave", map! { "number" => *number, "of" => *of, "hosts" => ids(hosts) })
            }
            Event::Stage { host, stage, .. } => {
                let (stage, detail) = stage_words(stage);
                ("stage", map! { "host" => &**host, "stage" => stage, "detail" => detail })
            }
            Event::Held { host, by, .. } => {
                ("held", map! { "host" => &**host, "by" => by.as_ref() })
            }
            Event::StateStarted { host, tag, id, function, .. } => (
                "state_started",
                map! { "host" => &**host, "key" => tag, "id" => id, "function" => function },
            ),
            Event::StateFinished { host, result, .. } => {
                let fields = map! {
                    "host" => &**host,
                    "key" => &result.tag,
                    "id" => &result.id,
                    "function" => &result.function,
                    "file" => &*result.place.file,
                    "line" => result.place.line,
                    "status" => keyword(result.verdict()),
                    "value" => result.to_value(),
                };
                ("state", fields)
            }
            Event::Output { host, stream, lines, .. } => {
                let stream = if *stream == Stream::Stdout { "stdout" } else { "stderr" };
                let text = Value::Bytes(lines.clone());
                ("output", map! { "host" => &**host, "stream" => stream, "text" => text })
            }
            Event::NotTargeted { host, .. } => ("not_targeted", map! { "host" => &**host }),
            Event::Finished(HostReport { host, outcome, duration, .. }) => {
                let value = if steps.is_empty() {
                    context.job.value_of(outcome)
                } else {
                    outcome.to_value()
                };
                ("host", host_fields(host, outcome.verdict(), *duration, value))
            }
            _ => return,
        };
        if !steps.is_empty() {
            fields.set("step", steps);
        }
        print(name, fields, context.terminal);
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        if summary.groups().next().is_none() && summary.exit() == Exit::Refused {
            return self.never_started(NO_MATCH, context);
        }
        let hosts = summary.groups().map(|(verdict, hosts)| (keyword(verdict), ids(hosts)));
        end(summary.exit(), elapsed, hosts.collect(), context.terminal);
        summary::print_failures(summary, context);
    }

    fn nothing_to_do(&mut self, context: &ReportContext) {
        end(Exit::Success, Duration::ZERO, Map::new(), context.terminal);
    }

    fn never_started(&mut self, error: &str, context: &ReportContext) {
        print("error", map! { "message" => error }, context.terminal);
        end(Exit::Refused, Duration::ZERO, Map::new(), context.terminal);
    }
}

pub(super) fn start(
    command: &str,
    job: Option<&str>,
    test: bool,
    hosts: Value,
    terminal: &Terminal,
) {
    let fields = map! {
        "version" => VERSION, "command" => command, "job" => job, "test" => test, "hosts" => hosts,
    };
    print("start", fields, terminal);
}

pub(super) fn host_fields(host: &str, verdict: Verdict, duration: Duration, value: Value) -> Map {
    let (status, duration) = (keyword(verdict), milliseconds(duration));
    map! { "host" => host, "status" => status, "duration" => duration, "value" => value }
}

pub(super) fn end(exit: Exit, elapsed: Duration, hosts: Map, terminal: &Terminal) {
    let fields =
        map! { "exit" => exit as i32, "duration" => milliseconds(elapsed), "hosts" => hosts };
    print("end", fields, terminal);
}

pub(super) fn print(event: &str, fields: Map, terminal: &Terminal) {
    let mut object = map! { "event" => event, "time" => format!("{:.3}", jiff::Timestamp::now()) };
    object.extend(fields);
    // These values cannot fail.
    let line = serde_json::to_string(&object).unwrap_or_default() + "\n";
    terminal.result(&escape::data(&line));
}

fn stage_words(stage: &Stage) -> (&str, Option<&String>) {
    match stage {
        Stage::Pending => ("pending", None),
        Stage::Connecting => ("connecting", None),
        Stage::Queued { holder, .. } => ("queued", Some(holder)),
        Stage::Compiling => ("compiling", None),
        Stage::Working(what) => ("working", Some(what)),
        _ => ("working", None),
    }
}

fn ids<'a>(hosts: impl IntoIterator<Item = &'a Arc<str>>) -> Value {
    hosts.into_iter().map(|host| &**host).collect()
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
