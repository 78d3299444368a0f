//! `--out jsonl`: one object a line for each event, as it happens. docs/formats.md has the schema,
//! to which keys and events may only be added.

use std::sync::Arc;
use std::time::Duration;

use push_executor::{Event, Exit, HostReport, Map, Stage, Stream, Summary, Value, Verdict, map};

use super::view::unwrapped;
use super::wording::keyword;
use super::{NO_MATCH, Reporter, Subject, summary};
use crate::escape;
use crate::terminal::Terminal;

const VERSION: i32 = 1;

#[derive(Default)]
pub(super) struct JsonLines {
    subject: Subject,
}

impl Reporter for JsonLines {
    fn start(&mut self, subject: &Subject, hosts: &[Arc<str>], terminal: &Terminal) {
        self.subject = subject.clone();
        start(subject.kind.keyword(), subject.id.as_deref(), subject.test, ids(hosts), terminal);
    }

    fn event(&mut self, event: &Event, terminal: &Terminal) {
        let (steps, event) = unwrapped(event);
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
                    self.subject.value_of(outcome)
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
        print(name, fields, terminal);
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, terminal: &Terminal) {
        if summary.groups().next().is_none() && summary.exit() == Exit::Refused {
            return self.never_started(NO_MATCH, terminal);
        }
        let hosts = summary.groups().map(|(verdict, hosts)| (keyword(verdict), ids(hosts)));
        end(summary.exit(), elapsed, hosts.collect(), terminal);
        summary::mention_trouble(&self.subject, summary, terminal);
    }

    fn nothing_to_do(&mut self, terminal: &Terminal) {
        end(Exit::Success, Duration::ZERO, Map::new(), terminal);
    }

    fn never_started(&mut self, error: &str, terminal: &Terminal) {
        print("error", map! { "message" => error }, terminal);
        end(Exit::Refused, Duration::ZERO, Map::new(), terminal);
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

fn ids(hosts: &[Arc<str>]) -> Value {
    hosts.iter().map(|host| &**host).collect()
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
