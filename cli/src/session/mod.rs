//! Running a job for a command: starting it, and showing it until it ends.

pub(crate) mod background;
pub(crate) mod confirm;
pub(crate) mod signals;
pub(crate) mod watch;

use std::sync::Arc;

use push_executor::{Error, Exit, Fleet, Job, Run, Settings, Summary};

use crate::options::Common;
use crate::output::{JobDescription, Output, Presenter};
use crate::ui::terminal::{Failure, Terminal};
use signals::brake_on_signals;
use watch::watch;

pub(crate) fn run(
    common: &Common,
    terminal: &Arc<Terminal>,
    job: impl FnOnce() -> Result<Job, Error>,
) -> Result<Exit, Failure> {
    let plan = async || {
        let mut job = job()?;
        common.adjust(&mut job)?;
        Ok(Some((common.settings(&job), job)))
    };
    run_planned(plan, &common.output, common.in_background, terminal)
}

/// Runs the job that `plan` gives, if it gives one.
pub(crate) fn run_planned(
    plan: impl AsyncFnOnce() -> Result<Option<(Settings, Job)>, Failure>,
    output: &Output,
    in_background: bool,
    terminal: &Arc<Terminal>,
) -> Result<Exit, Failure> {
    let process = match in_background {
        false => None,
        true if background::is_this_process() => Some(background::BackgroundProcess::new()),
        true => return background::delegate(output, terminal),
    };
    block_on(async {
        let mut presenter = Presenter::new(output, terminal);
        let started = async {
            let Some((mut settings, mut job)) = plan().await? else { return Ok(None) };
            match process {
                Some(_) => background::save_format(output, &mut job),
                None => settings.operator = Some(terminal.clone()),
            }
            presenter.prepare(&JobDescription::of(&job))?;
            let fleet = Fleet::open(&settings)?;
            fleet.check_function(&job)?;
            if output.confirm {
                confirm::ask(&fleet, &job, output.verbose > 0, terminal).await?;
            }
            start(fleet, job, process, &mut presenter).await.map(Some)
        };
        match started.await {
            Ok(Some((fleet, job, run))) => {
                let summary = match in_background {
                    true => drain(run).await,
                    false => watch(run, &mut presenter).await,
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

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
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
    process: Option<background::BackgroundProcess>,
    presenter: &mut Presenter<'_>,
) -> Result<(Fleet, Job, Run), Failure> {
    let mut description = JobDescription::of(&job);
    description.fleet = Some(fleet.clone());
    let is_shown = process.is_none();
    let run = brake_on_signals(match process {
        Some(process) => process.submit(&fleet, job.clone()).await?,
        None if job.resumable => fleet.submit(job.clone()).await?,
        None => fleet.start(job.clone())?,
    })?;
    if is_shown {
        let is_recorded = !job.task.is_query();
        description.id = is_recorded.then(|| run.id().to_string());
        presenter.start(description, run.hosts());
    }
    Ok((fleet, job, run))
}

async fn drain(mut run: Run) -> Summary {
    while run.next().await.is_some() {}
    run.finish().await.summary
}
