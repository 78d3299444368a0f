//! Starting a job and showing it until it ends.

use std::sync::Arc;
use std::time::Duration;

use push_executor::{Brake, Error, Exit, Fleet, Job, Run, Summary};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::Failure;
use crate::arguments::Command;
use crate::report::{Kind, Presenter, Subject};
use crate::terminal::Terminal;

const TICK: Duration = Duration::from_millis(100);

pub(crate) fn to_the_end(command: Command, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        let mut presenter = Presenter::new(&command.output(), terminal);
        let (fleet, job, run) = start(&command, &mut presenter, terminal)
            .inspect_err(|error| presenter.never_started(error))?;
        let started = Instant::now();
        let summary = watch(run, &mut presenter).await;
        presenter.finish(&summary, started.elapsed());
        fleet.close().await;
        if summary.groups().next().is_none() && summary.exit() == Exit::Refused {
            return Err(Error::NoMatch(job.target).into());
        }
        Ok(summary.exit())
    });
    // Waiting would only be for work that was given up, such as a name lookup or a prompt.
    runtime.shutdown_background();
    exit
}

fn start(
    command: &Command,
    presenter: &mut Presenter,
    terminal: &Arc<Terminal>,
) -> Result<(Fleet, Job, Run), Failure> {
    let job = command.job()?;
    let mut subject = Subject::of(&job);
    if matches!(command, Command::Call { .. }) {
        subject.kind = Kind::Call;
    }
    presenter.prepare(&subject)?;
    let mut settings = command.common().settings(&job);
    settings.operator = Some(terminal.clone());
    let fleet = Fleet::open(&settings)?;
    subject.fleet = Some(fleet.clone());
    let run = start_job(&fleet, job.clone())?;
    presenter.start(&subject, run.hosts());
    Ok((fleet, job, run))
}

/// From now on, Ctrl-C stops the job.
pub(crate) fn start_job(fleet: &Fleet, job: Job) -> Result<Run, Failure> {
    let (interrupt, terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let run = fleet.start(job)?;
    tokio::spawn(brake_on_signals(run.brake(), interrupt, terminate));
    Ok(run)
}

pub(crate) async fn watch(mut run: Run, presenter: &mut Presenter<'_>) -> Summary {
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let event = tokio::select! {
            event = run.next() => event,
            _ = ticks.tick() => {
                presenter.tick();
                continue;
            }
        };
        let Some(event) = event else { break };
        presenter.event(&event);
    }
    run.finish().await.summary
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
