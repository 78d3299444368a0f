//! Results in salt-ssh's shapes: a document for each host as it finishes, or with `--static` one for all.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ValueEnum;
use push_executor::{Fleet, HostReport, Map, Outcome, Status, Summary, Value, map, private_files};
use serde_json::ser::{PrettyFormatter, Serializer};

use super::flags::Output;
use crate::output::salt::highstate::{Highstate, StateOutput};
use crate::output::salt::nested;
use crate::output::{ReportContext, Reporter, yaml};
use crate::ui::escape;
use crate::ui::page::{Medium, Page, value_text};
use crate::ui::terminal::{Failure, Terminal};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Highstate,
    Nested,
    Json,
    Yaml,
    Txt,
    #[value(alias = "pprint")]
    Raw,
    Quiet,
}

pub(super) struct Printer {
    options: Output,
    format: Format,
    highstate: Highstate,
    file: Option<File>,
    failure: WriteFailure,
    held: Vec<HostReport>,
}

/// Why `--out-file` could not be written, if it could not.
#[derive(Clone, Default)]
pub(super) struct WriteFailure(Arc<OnceLock<std::io::Error>>);

impl WriteFailure {
    pub(super) fn check(&self) -> Result<(), Failure> {
        self.0
            .get()
            .map_or(Ok(()), |error| Err(format!("could not write the results: {error}").into()))
    }
}

impl Printer {
    /// What the options leave open, the fleet's `master` file may say.
    pub(super) fn new(options: &Output, fleet: &Fleet) -> Result<Self, Failure> {
        let open = |path| {
            let file = match options.output_file_append {
                true => private_files::append(path),
                false => private_files::create(path),
            };
            file.map_err(|error| format!("{}: {error}", std::path::Path::display(path)))
        };
        let file = options.output_file.as_deref().map(open).transpose()?;
        if options.force_color || options.no_color || file.is_some() {
            console::set_colors_enabled(options.force_color);
        }
        let state_verbose = fleet.master_setting("state_verbose").map(Value::is_truthy);
        let highstate = Highstate {
            mode: chosen(options.state_output, fleet, "state_output")?.unwrap_or(StateOutput::Full),
            shows_unchanged: options.state_verbose.or(state_verbose).unwrap_or(true),
        };
        Ok(Self {
            options: options.clone(),
            format: chosen(options.output, fleet, "output")?.unwrap_or(Format::Highstate),
            highstate,
            file,
            failure: WriteFailure::default(),
            held: Vec::new(),
        })
    }

    pub(super) fn failure(&self) -> WriteFailure {
        self.failure.clone()
    }

    fn page<'a>(&'a self, terminal: &'a Terminal) -> Page<'a> {
        Page::on(Medium::Stdout, move |text| match self.file.as_ref() {
            Some(mut file) => {
                if let Err(error) = file.write_all(text.as_bytes()) {
                    self.failure.0.get_or_init(|| error);
                }
            }
            None => terminal.result(text),
        })
    }

    fn print(&self, reports: &[HostReport], terminal: &Terminal) {
        let data = |reports: &[HostReport]| {
            reports.iter().map(|it| (&*it.host, returned(&it.outcome))).collect()
        };
        if self.format != Format::Highstate {
            return self.print_data(data(reports), terminal);
        }
        for report in reports {
            match &report.outcome {
                Outcome::Applied(states) => {
                    self.highstate.host(&mut self.page(terminal), &report.host, states);
                }
                _ => self.print_data(data(std::slice::from_ref(report)), terminal),
            }
        }
    }

    pub(super) fn print_data(&self, data: Map, terminal: &Terminal) {
        let page = &mut self.page(terminal);
        match self.format {
            Format::Highstate | Format::Nested => nested::mapping(page, 0, &data),
            Format::Json => page.raw(json(&data, self.options.output_indent) + "\n"),
            Format::Yaml => yaml::document(page, sorted(data.into()), terminal),
            Format::Txt => {
                for (host, value) in &data {
                    for line in value_text(value).split('\n') {
                        page.plain(0, format_args!("{host}: {line}"));
                    }
                }
            }
            Format::Raw => page.plain(0, Value::from(data)),
            Format::Quiet => {}
        }
    }
}

impl Reporter for Printer {
    fn start(&mut self, context: &ReportContext) {
        if let Some(id) = context.job.id.as_ref().filter(|_| self.options.verbose) {
            let title = format!("Executing job with jid {id}");
            context.terminal.result(&format!("{title}\n{}\n\n\n", "-".repeat(title.len())));
        }
    }

    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        match self.options.is_static {
            true => self.held.push(report.clone()),
            false => self.print(std::slice::from_ref(report), context.terminal),
        }
    }

    fn finish(&mut self, _: &Summary, _: Duration, context: &ReportContext) {
        if self.options.is_static {
            self.held.sort_by(|one, other| one.host.cmp(&other.host));
            self.print(&self.held, context.terminal);
        }
    }

    fn never_started(&mut self, _: &str, context: &ReportContext) {
        if self.options.is_static {
            self.print(&[], context.terminal);
        }
    }
}

fn chosen<T: ValueEnum>(given: Option<T>, fleet: &Fleet, key: &str) -> Result<Option<T>, String> {
    match (given, fleet.master_setting(key)) {
        (None, Some(value)) => T::from_str(&value.to_string(), true)
            .map(Some)
            .map_err(|_| format!("the master file's '{key}: {value}' is not supported")),
        (given, _) => Ok(given),
    }
}

/// A host's value, as salt-ssh has it.
fn returned(outcome: &Outcome) -> Value {
    match (outcome, outcome.to_value()) {
        (Outcome::Returned { .. }, Value::Map(mut map)) => {
            map.swap_remove("return").unwrap_or_default()
        }
        (Outcome::Ran(output), Value::Map(mut map)) => {
            let parsed = serde_json::from_slice(&output.stdout).ok();
            map.set("parsed", parsed.filter(|it| matches!(it, Value::Map(_) | Value::List(_))));
            if output.retcode != 0 {
                map.extend(map! { "_error" => "The command resulted in a non-zero exit code" });
            }
            map.into()
        }
        (Outcome::Unfinished { status: Status::Unreachable, error, .. }, _) => {
            format!("ssh: {error}").into()
        }
        (_, value) => value,
    }
}

fn sorted(mut value: Value) -> Value {
    fn sort(value: &mut Value) {
        match value {
            Value::List(items) => items.iter_mut().for_each(sort),
            Value::Map(map) => {
                map.sort_by_cached_key(|key, _| key.to_string());
                map.values_mut().for_each(sort);
            }
            _ => {}
        }
    }
    sort(&mut value);
    value
}

fn json(data: &Map, indent: Option<i8>) -> String {
    let spaces = usize::try_from(indent.unwrap_or(4)).ok().map(|width| vec![b' '; width]);
    let formatter = PrettyFormatter::with_indent(spaces.as_deref().unwrap_or_default());
    let mut writer = Serializer::with_formatter(Vec::new(), formatter);
    // Neither this writer nor these values can fail.
    let _ = serde::Serialize::serialize(data, &mut writer);
    let mut text = String::from_utf8_lossy(&writer.into_inner()).into_owned();
    if spaces.is_none() {
        text = text.replace(",\n", ", ").replace('\n', "");
    }
    escape::data(&text)
}
