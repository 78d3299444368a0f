//! All that is shown of one job: its progress, and its results in every form that was asked for.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Event, Summary};

use super::{Format, Kind, Output, Reporter, Subject, json, listing, readable};
use crate::Failure;
use crate::progress::Progress;
use crate::terminal::Terminal;

/// Call `prepare`, `start`, `event` and `finish` in that order, or end early with `never_started`.
pub(crate) struct Presenter<'a> {
    output: Output,
    terminal: &'a Terminal,
    reporters: Vec<Box<dyn Reporter>>,
    progress: Progress,
}

impl<'a> Presenter<'a> {
    pub(crate) fn new(output: &Output, terminal: &'a Terminal) -> Self {
        let verbose = output.verbose > 0;
        let reporter: Box<dyn Reporter> = match output.out {
            Format::Json => Box::new(json::Json::new(verbose)),
            Format::Highstate => Box::new(readable::Readable::new(verbose)),
        };
        Self { output: output.clone(), ..Self::with(reporter, terminal) }
    }

    pub(crate) fn with(reporter: Box<dyn Reporter>, terminal: &'a Terminal) -> Self {
        let (output, progress) = (Output::default(), Progress::new(0));
        Self { output, terminal, reporters: vec![reporter], progress }
    }

    /// Refuses options that do not suit the job, while no host has been touched yet.
    pub(crate) fn prepare(&mut self, subject: &Subject) -> Result<(), Failure> {
        if subject.kind == Kind::Hosts && self.output.out == Format::Highstate {
            self.reporters = vec![Box::new(listing::Listing)];
        }
        Ok(())
    }

    /// `hosts` are in roster order.
    pub(crate) fn start(&mut self, subject: &Subject, hosts: &[Arc<str>]) {
        self.progress = Progress::new(hosts.len());
        self.reporters.iter_mut().for_each(|it| it.start(subject, hosts, self.terminal));
    }

    /// A replay needs only [`Event::Finished`].
    pub(crate) fn event(&mut self, event: &Event) {
        self.progress.note(event, self.terminal);
        if let Event::Finished(report) = event {
            self.reporters.iter_mut().for_each(|it| it.host(report, self.terminal));
        }
    }

    /// To be called about ten times a second while the job runs.
    pub(crate) fn tick(&mut self) {
        self.progress.tick(self.terminal);
    }

    pub(crate) fn finish(&mut self, summary: &Summary, elapsed: Duration) {
        self.terminal.bar.finish_and_clear();
        self.reporters.iter_mut().for_each(|it| it.finish(summary, elapsed, self.terminal));
    }

    pub(crate) fn never_started(&mut self, error: &impl Display) {
        let error = error.to_string();
        self.reporters.iter_mut().for_each(|it| it.never_started(&error, self.terminal));
    }
}
