//! Starting a job and showing it until it ends.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Brake, Error, Exit, Fleet, Job, Run, Settings, Summary, Task};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use crate::arguments::Command;
use crate::report::{Output, Presenter, Subject};
use crate::terminal::Terminal;
use crate::{Failure, background, confirm};

const TICK: Duration = Duration::from_millis(100);

pub(crate) fn to_the_end(command: Command, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
    let common = command.common();
    let plan = async || {
        let job = command.job()?;
        Ok(Some((common.settings(&job), job)))
    };
    perform(plan, &command.output(), common.in_background, terminal)
}

/// Runs the job that `plan` gives, if it gives one.
pub(crate) fn perform(
    plan: impl AsyncFnOnce() -> Result<Option<(Settings, Job)>, Failure>,
    output: &Output,
    in_background: bool,
    terminal: &Arc<Terminal>,
) -> Result<Exit, Failure> {
    let detachment = match in_background {
        false => None,
        true if background::is_this_process() => Some(background::Detachment::new()),
        true => return background::delegate(output, terminal),
    };
    block_on(async {
        let mut presenter = Presenter::new(output, terminal);
        let started = async {
            let Some((mut settings, mut job)) = plan().await? else { return Ok(None) };
            match detachment {
                Some(_) => background::remember(output, &mut job),
                None => settings.operator = Some(terminal.clone()),
            }
            presenter.prepare(&Subject::of(&job))?;
            let fleet = Fleet::open(&settings)?;
            if output.confirm {
                confirm::ask(&fleet, &job, output.verbose > 0, terminal).await?;
            }
            start(fleet, job, detachment, &mut presenter).await.map(Some)
        };
        match started.await {
            Ok(Some((fleet, job, run))) => {
                let summary = match in_background {
                    true => drain(run).await,
                    false => {
                        let started = Instant::now();
                        let summary = watch(run, &mut presenter).await;
                        presenter.finish(&summary, started.elapsed());
                        summary
                    }
                };
                // Closing the store's last connection would wait for the disk, to no purpose.
                std::mem::forget(fleet.clone());
                fleet.close().await;
                exit_of(&summary, &job)
            }
            Ok(None) => {
                if !in_background {
                    presenter.nothing_to_do();
                }
                Ok(Exit::Success)
            }
            Err(error) => {
                presenter.never_started(&error);
                Err(error)
            }
        }
    })
}

pub(crate) fn block_on(work: impl Future<Output = Result<Exit, Failure>>) -> Result<Exit, Failure> {
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(work);
    // Waiting would only be for work that was given up, such as a name lookup or a prompt.
    runtime.shutdown_background();
    exit
}

pub(crate) fn exit_of(summary: &Summary, job: &Job) -> Result<Exit, Failure> {
    match summary.exit() {
        Exit::Refused if summary.groups().next().is_none() => {
            Err(Error::NoMatch(job.target.clone()).into())
        }
        exit => Ok(exit),
    }
}

async fn start(
    fleet: Fleet,
    job: Job,
    detachment: Option<background::Detachment>,
    presenter: &mut Presenter<'_>,
) -> Result<(Fleet, Job, Run), Failure> {
    let mut subject = Subject::of(&job);
    subject.fleet = Some(fleet.clone());
    let is_shown = detachment.is_none();
    let run = match detachment {
        Some(detachment) => obey_signals(detachment.submit(&fleet, job.clone()).await?)?,
        None if job.resumable => obey_signals(fleet.submit(job.clone()).await?)?,
        None => start_job(&fleet, job.clone())?,
    };
    if is_shown {
        let is_recorded = !matches!(job.task, Task::List | Task::Show(_));
        subject.id = is_recorded.then(|| run.id().to_string());
        presenter.start(subject, run.hosts());
    }
    Ok((fleet, job, run))
}

/// From now on, Ctrl-C stops the job.
pub(crate) fn start_job(fleet: &Fleet, job: Job) -> Result<Run, Failure> {
    obey_signals(fleet.start(job)?)
}

fn obey_signals(run: Run) -> Result<Run, Failure> {
    let (interrupt, terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(brake_on_signals(run.brake(), interrupt, terminate));
    Ok(run)
}

async fn drain(mut run: Run) -> Summary {
    while run.next().await.is_some() {}
    run.finish().await.summary
}

pub(crate) async fn watch(mut run: Run, presenter: &mut Presenter<'_>) -> Summary {
    let mut ticker = Ticker::new();
    while let Some(event) = ticker.during(run.next(), presenter).await {
        presenter.event(&event);
    }
    run.finish().await.summary
}

/// Keeps the progress display moving.
pub(crate) struct Ticker(Interval);

impl Ticker {
    pub(crate) fn new() -> Self {
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(ticks)
    }

    pub(crate) async fn during<T>(
        &mut self,
        wait: impl Future<Output = T>,
        presenter: &mut Presenter<'_>,
    ) -> T {
        let mut wait = pin!(wait);
        loop {
            tokio::select! {
                done = &mut wait => return done,
                _ = self.0.tick() => presenter.tick(),
            }
        }
    }
}

async fn brake_on_signals(brake: Brake, mut interrupt: Signal, mut terminate: Signal) {
    let twice = async {
        interrupt.recv().await;
        brake.stop();
        interrupt.recv().await
    };
    tokio::select! {
        _ = twice => {}
        _ = terminate.recv() => {}
    }
    brake.abort();
    // One more is the way out when even the results cannot be written.
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    std::process::exit(Exit::Interrupted as i32);
}
