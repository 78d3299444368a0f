//! `push jobs show` and `wait`: a stored job through the reporters that a live one has.

use std::time::{Duration, SystemTime};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use push_executor::{Event, Exit, JobInfo, JobStatus, Replay};

use super::JobArgs;
use crate::output::{JobDescription, Output, Presenter};
use crate::session::watch::Ticker;
use crate::session::{background, exit_of};
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    format: FormatSource,
    #[command(flatten)]
    output: Output,
}

impl ReplayArgs {
    pub(super) async fn run(mut self, waits: bool, terminal: &Terminal) -> Result<Exit, Failure> {
        let opened = self.open(waits).await;
        if let (Ok(replay), false) = (&opened, self.format.is_given) {
            self.output.out =
                background::saved_format(&replay.info().job).unwrap_or(self.output.out);
        }
        let mut presenter = Presenter::new(&self.output, terminal);
        let started = opened.and_then(|replay| {
            let mut description = JobDescription::of(&replay.info().job);
            description.id = Some(self.job.id.to_string());
            presenter.prepare(&description)?;
            presenter.start(description, replay.hosts());
            Ok(replay)
        });
        let replay = started.inspect_err(|error| presenter.never_started(error))?;
        present(replay, presenter, terminal).await
    }

    async fn open(&self, waits: bool) -> Result<Replay, Failure> {
        let (jobs, id) = (self.job.jobs().await?, &self.job.id);
        Ok(if waits { jobs.follow(id).await? } else { jobs.show(id).await? })
    }
}

async fn present(
    mut replay: Replay,
    mut presenter: Presenter<'_>,
    terminal: &Terminal,
) -> Result<Exit, Failure> {
    let mut ticker = Ticker::new();
    let mut last_result = replay.info().started;
    while let Some(event) = ticker.during(replay.next(), &mut presenter).await? {
        if let Event::Finished(report) = &event
            && !report.duration.is_zero()
        {
            last_result = last_result.max(report.started + report.duration);
        }
        presenter.event(&event);
    }
    let JobInfo { id, job, status, started, ended, .. } = replay.info().clone();
    let summary = replay.finish().await?.summary;
    let end =
        if status == JobStatus::Running { SystemTime::now() } else { ended.unwrap_or(last_result) };
    presenter.finish(&summary, end.duration_since(started).unwrap_or(Duration::ZERO));
    match status {
        JobStatus::Running => terminal.warning(format_args!("job {id} is still running")),
        JobStatus::Dead => terminal.warning(format_args!("job {id} is dead: its controller died")),
        _ => {}
    }
    exit_of(&summary, &job)
}

/// Whether `--out` was typed, which its value cannot tell. It must be read before that value is.
struct FormatSource {
    is_given: bool,
}

impl FromArgMatches for FormatSource {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { is_given: matches.value_source("out") == Some(ValueSource::CommandLine) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|source| *self = source)
    }
}

impl Args for FormatSource {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}
