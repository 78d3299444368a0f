//! `ret: rawfile_json`: each host's return as a line of JSON, in a file on the controller.

use std::fs::File;
use std::io;
use std::io::Write;
use std::path::PathBuf;

use push_modules::Step;
use push_value::{Map, Value, map};

use super::verdict::{failure_message, returned};
use crate::model::{Error, HostReport, Outcome, private_files};
use crate::run::JobContext;

const USUAL_FILE: &str = "/var/log/salt/events";

pub(super) struct ReturnLog<'a> {
    step: &'a Step,
    context: &'a JobContext,
    path: PathBuf,
    file: File,
    written: io::Result<()>,
}

impl<'a> ReturnLog<'a> {
    /// Comes before the step, so that no host acts for a log that cannot be written.
    pub(super) fn open(
        wanted: &push_modules::ReturnLog,
        step: &'a Step,
        context: &'a JobContext,
    ) -> Result<Self, Error> {
        let opts = &context.fleet.layout.master.opts;
        let in_section = |section| setting(opts, &format!("{section}.rawfile_json.filename"));
        let configured = wanted.section.as_ref().and_then(in_section);
        let configured = configured.or_else(|| setting(opts, "rawfile_json.filename"));
        let name = wanted.file.clone().or(configured.map(Value::to_string));
        let path = PathBuf::from(name.as_deref().unwrap_or(USUAL_FILE));
        let open = || {
            path.parent().map(private_files::create_folder).transpose()?;
            private_files::append(&path)
        };
        let file = open().map_err(|error| Error::file(&path, error))?;
        Ok(Self { step, context, path, file, written: Ok(()) })
    }

    /// `step_name` names the step's run, so that a resumed one adds no host twice.
    pub(super) fn add(&mut self, step_name: &str, report: &HostReport) {
        let key = format!("{step_name}/{}/logged", report.host);
        if self.written.is_ok() && self.context.sink.recording.earlier(&key).is_none() {
            self.written = self.append(report);
            self.context.sink.recording.checkpoint(key, "true".into());
        }
    }

    pub(super) fn close(self) -> Result<(), Error> {
        self.written.map_err(|error| Error::file(&self.path, error))
    }

    /// One write, so that the lines of several orchestrations stay whole.
    fn append(&mut self, report: &HostReport) -> io::Result<()> {
        let success = failure_message(&report.outcome).is_none();
        let retcode = match report.outcome {
            Outcome::Returned { retcode, .. } if retcode != 0 => retcode,
            _ if success => 0,
            Outcome::Applied(_) => 2,
            _ => 1,
        };
        let call = &self.step.call;
        let keywords = (!call.kwargs.is_empty()).then(|| call.kwargs.clone().into());
        let mut record: Value = map! {
                    "id" => &*report.host,
                    "jid" => self.context.job.id.as_ref().map(ToString::to_string),
                    "fun" => &self.step.function,
                    "fun_args" => call.args.iter().cloned().chain(keywords).collect::<Value>(),
                    "return" => returned(&report.outcome),
                    "retcode" => retcode,
                    "success" => success,
        }
        .into();
        self.context.secrets.value(&mut record);
        let mut line = serde_json::to_vec(&record)?;
        line.push(b'\n');
        self.file.write_all(&line)
    }
}

/// `a.b.c`, as one key or through nested mappings.
fn setting<'o>(opts: &'o Map, path: &str) -> Option<&'o Value> {
    opts.get(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        setting(opts.get(first)?.as_map()?, rest)
    })
}
