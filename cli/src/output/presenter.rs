//! All that is shown of one job: its progress, and its results in every form that was asked for.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Event, Summary};

use super::github::Github;
use super::html::Html;
use super::json::Json;
use super::jsonl::JsonLines;
use super::junit::Junit;
use super::out_dir::OutDir;
use super::progress::Progress;
use super::text::highstate::Highstate;
use super::text::listing::Listing;
use super::text::markdown::Markdown;
use super::text::steps::Steps;
use super::text::stream::Lines;
use super::text::terse::Terse;
use super::text::trace::Trace;
use super::yaml::Yaml;
use super::{Format, JobDescription, Kind, Output, ReportContext, Reporter};
use crate::ui::escape::IS_GITHUB_ACTIONS;
use crate::ui::page::Medium;
use crate::ui::terminal::{Failure, Terminal};

/// Call `prepare`, `start`, `event` and `finish` in that order, or end early with `never_started`.
pub(crate) struct Presenter<'a> {
    /// The options, until they have been prepared.
    output: Option<Output>,
    context: ReportContext<'a>,
    /// The first has stdout.
    reporters: Vec<Box<dyn Reporter>>,
    progress: Progress,
}

impl<'a> Presenter<'a> {
    pub(crate) fn new(output: &Output, terminal: &'a Terminal) -> Self {
        let goes_elsewhere = output.command.stream || output.command.out_dir.is_some();
        let reporter: Box<dyn Reporter> = match output.out {
            Format::Highstate if !goes_elsewhere => {
                Box::new(Highstate::new(output, Medium::Stdout))
            }
            Format::Highstate | Format::Terse => {
                Box::new(Terse::new(output.verbose > 0, &output.command))
            }
            Format::Json => Box::<Json>::default(),
            Format::Jsonl => Box::new(JsonLines),
            Format::Yaml => Box::new(Yaml::new()),
            Format::Markdown => Box::new(Markdown::new(output.verbose > 0)),
            Format::Junit => Box::new(Junit::new()),
        };
        let mut presenter = Self { output: Some(output.clone()), ..Self::with(reporter, terminal) };
        if *IS_GITHUB_ACTIONS {
            presenter.reporters.push(Box::<Github>::default());
        }
        presenter
    }

    /// For a job that is not the result: readable, on stderr, and ready to start.
    pub(crate) fn on_stderr(job: &JobDescription, verbose: bool, terminal: &'a Terminal) -> Self {
        let output = Output { verbose: verbose.into(), ..Output::default() };
        match job.kind {
            Kind::Orchestrate => {
                Self::with(Box::new(Steps::new(verbose, Medium::Stderr)), terminal)
            }
            _ => Self::with(Box::new(Highstate::new(&output, Medium::Stderr)), terminal),
        }
    }

    pub(crate) fn with(reporter: Box<dyn Reporter>, terminal: &'a Terminal) -> Self {
        let progress = Progress::new(&JobDescription::default(), 0);
        let context = ReportContext::new(JobDescription::default(), terminal);
        Self { output: None, context, reporters: vec![reporter], progress }
    }

    /// As with `-v`, for a command that has no [`Output`].
    pub(crate) fn trace(&mut self) {
        self.reporters.push(Box::new(Trace::new(1)));
    }

    /// Refuses options that cannot be honoured, while no host has been touched yet.
    pub(crate) fn prepare(&mut self, job: &JobDescription) -> Result<(), Failure> {
        let Some(Output { out, verbose, no_fold, report, command, .. }) = self.output.take() else {
            return Ok(());
        };
        if no_fold && out != Format::Highstate {
            return Err("--no-fold is only for --out highstate: no other format folds hosts".into());
        } else if no_fold && job.kind == Kind::Orchestrate {
            return Err(
                "a step's hosts are always folded; --out terse gives each its own lines".into()
            );
        }
        if job.kind == Kind::Hosts && out.is_for_people() {
            self.reporters[0] = Box::new(Listing);
        } else if job.kind == Kind::Orchestrate && out == Format::Highstate {
            self.reporters[0] = Box::new(Steps::new(verbose > 0, Medium::Stdout));
        }
        if verbose > 0 {
            self.reporters.push(Box::new(Trace::new(verbose)));
        }
        if command.stream && out != Format::Jsonl {
            self.reporters.push(Box::new(Lines { has_stdout: out.is_for_people() }));
        }
        if let Some(folder) = command.out_dir {
            self.reporters.push(Box::new(OutDir::in_folder(&folder)?));
        }
        if let Some(path) = report {
            self.reporters.push(Box::new(Html::create(&path)?));
        }
        Ok(())
    }

    /// `hosts` are in roster order.
    pub(crate) fn start(&mut self, job: JobDescription, hosts: &[Arc<str>]) {
        self.progress = Progress::new(&job, hosts.len());
        (self.context.job, self.context.hosts) = (job, hosts.iter().cloned().collect());
        self.reporters.iter_mut().for_each(|it| it.start(&self.context));
    }

    /// A replay needs only [`Event::Finished`].
    pub(crate) fn event(&mut self, event: &Event) {
        if let Event::Recorded(id) = event {
            self.context.terminal.notice(format_args!("job {id}"));
        }
        self.progress.note(event, self.context.terminal);
        for reporter in &mut self.reporters {
            reporter.event(event, &self.context);
            if let Event::Finished(report) = event {
                reporter.host(report, &self.context);
            }
        }
    }

    /// To be called about ten times a second while the job runs.
    pub(crate) fn tick(&mut self) {
        self.reporters.iter_mut().for_each(|it| it.tick(&self.context));
        self.progress.tick(self.context.terminal);
    }

    pub(crate) fn finish(&mut self, summary: &Summary, elapsed: Duration) {
        self.context.terminal.panel().erase();
        self.reporters.iter_mut().for_each(|it| it.finish(summary, elapsed, &self.context));
    }

    pub(crate) fn nothing_to_do(&mut self) {
        self.add_unprepared_report();
        self.reporters.iter_mut().for_each(|it| it.nothing_to_do(&self.context));
    }

    pub(crate) fn never_started(&mut self, error: &impl Display) {
        self.add_unprepared_report();
        let error = error.to_string();
        self.reporters.iter_mut().for_each(|it| it.never_started(&error, &self.context));
    }

    /// An earlier report must not stay.
    fn add_unprepared_report(&mut self) {
        if let Some(html) = self.output.take().and_then(|it| Html::create(&it.report?).ok()) {
            self.reporters.push(Box::new(html));
        }
    }
}
