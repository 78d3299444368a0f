//! `push jobs`: past and running jobs, by id.

mod list;
mod replay;
mod undo;

use std::sync::Arc;

use clap::{Args, Subcommand};
use push_executor::{Exit, Job, JobId, JobStatus, Jobs, Rerun, Settings};

use self::list::List;
use self::replay::ReplayArgs;
use self::undo::Undo;
use crate::options::StoreAccess;
use crate::output::Output;
use crate::session;
use crate::session::background;
use crate::ui::host_ranges;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the jobs in the store
    #[command(after_help = "Examples:
  push jobs list
  push jobs list --limit 5 --out json
  push jobs list --host web1 --status drift --since 2d")]
    List(List),
    /// Print a job's results so far, and exit as the job did
    #[command(after_help = "Examples:
  push jobs show 20261225-164100-k3x9q2ab7f
  push jobs show 20261225-164100-k3x9q2ab7f --out json")]
    Show(ReplayArgs),
    /// Print a job's results as they come, and exit as the job does
    #[command(after_help = "Examples:
  push jobs wait 20261225-164100-k3x9q2ab7f
  push jobs wait 20261225-164100-k3x9q2ab7f --out json")]
    Wait(ReplayArgs),
    /// End a job and its commands, whichever process runs it
    #[command(after_help = "Examples:
  push jobs kill 20261225-164100-k3x9q2ab7f")]
    Kill(JobArgs),
    /// Run a job again on the hosts that did not succeed, or resume it if it can be
    #[command(after_help = "Examples:
  push jobs retry 20261225-164100-k3x9q2ab7f
  push jobs retry 20261225-164100-k3x9q2ab7f --async")]
    Retry(RerunArgs),
    /// Go on with an orchestration or a reaction whose controller died
    #[command(after_help = "Examples:
  push jobs resume 20261225-164100-k3x9q2ab7f")]
    Resume(RerunArgs),
    /// Put back what a job has changed, and run the restarts that this triggers
    #[command(after_help = "Examples:
  push jobs undo 20261225-164100-k3x9q2ab7f --test
  push jobs undo 20261225-164100-k3x9q2ab7f -t 'web*'")]
    Undo(Box<Undo>),
}

#[derive(Args)]
pub(crate) struct JobArgs {
    /// The job, as `push jobs list` has it
    id: JobId,
    #[command(flatten)]
    store: StoreAccess,
}

#[derive(Args)]
pub(crate) struct RerunArgs {
    #[command(flatten)]
    job: JobArgs,
    /// Print only the job's id, and leave it running
    #[arg(long = "async")]
    in_background: bool,
    /// Print secrets as they are; the job store still gets none [also: PUSH_SHOW_SECRETS=1]
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    output: Output,
}

impl Command {
    pub(crate) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        match self {
            Self::List(list) => session::block_on(list.run(terminal)),
            Self::Show(args) => session::block_on(args.run(false, terminal)),
            Self::Wait(args) => session::block_on(args.run(true, terminal)),
            Self::Undo(undo) => undo.run(terminal),
            Self::Kill(job) => session::block_on(job.kill(terminal)),
            Self::Retry(args) => {
                args.run(terminal, async |jobs, id| retry(jobs, id, terminal).await)
            }
            Self::Resume(args) => {
                args.run(terminal, async |jobs, id| Ok(Some(jobs.to_resume(id).await?)))
            }
        }
    }
}

impl JobArgs {
    async fn jobs(&self) -> Result<Jobs, Failure> {
        Ok(Jobs::open(&self.store.settings()).await?)
    }

    async fn kill(self, terminal: &Terminal) -> Result<Exit, Failure> {
        let id = &self.id;
        let problem = match self.jobs().await?.kill(id).await? {
            JobStatus::Ended(Exit::Interrupted) => {
                terminal.notice(format_args!("job {id} has been stopped"));
                return Ok(Exit::Success);
            }
            JobStatus::Ended(_) => {
                terminal.notice(format_args!("job {id} had already ended"));
                return Ok(Exit::Success);
            }
            JobStatus::Dead => "had died: the job is closed, but its commands may still be running",
            _ => "has not obeyed yet (PUSH_STORE_TIMEOUT); the request stands",
        };
        terminal.warning(format_args!("the controller of job {id} {problem}"));
        Ok(Exit::NoAnswer)
    }
}

impl RerunArgs {
    fn run(
        self,
        terminal: &Arc<Terminal>,
        find: impl AsyncFnOnce(&Jobs, &JobId) -> Result<Option<Rerun>, Failure>,
    ) -> Result<Exit, Failure> {
        let plan = async || {
            let rerun = find(&self.job.jobs().await?, &self.job.id).await?;
            rerun.map(|rerun| self.prepare(rerun)).transpose()
        };
        session::run_planned(plan, &self.output, self.in_background, terminal)
    }

    fn prepare(
        &self,
        Rerun { mut job, mut settings, folder, .. }: Rerun,
    ) -> Result<(Settings, Job), Failure> {
        std::env::set_current_dir(&folder)
            .map_err(|error| format!("the job's working folder {}: {error}", folder.display()))?;
        settings.show_secrets = self.show_secrets || crate::options::wants_secrets_shown();
        job.follow_output = false;
        background::clear_format(&mut job);
        Ok((settings, job))
    }
}

async fn retry(jobs: &Jobs, id: &JobId, terminal: &Terminal) -> Result<Option<Rerun>, Failure> {
    let rerun = match jobs.to_retry(id).await {
        Err(push_executor::Error::JobEnded(_)) if super::reactor::requeue(jobs, id).await? => {
            terminal.notice(format_args!("job {id} never started; its reaction is queued again"));
            return Ok(None);
        }
        rerun => rerun?,
    };
    match &rerun {
        None => terminal.notice(format_args!("job {id} has no host to retry")),
        Some(Rerun { is_resumption: true, job: Job { id: Some(dead), .. }, .. }) => {
            terminal.notice(format_args!("resuming job {dead}"));
        }
        Some(Rerun { unknown, .. }) if !unknown.is_empty() => {
            let hosts: Vec<Arc<str>> = unknown.iter().map(|host| host.as_str().into()).collect();
            terminal.warning(format_args!(
                "an earlier try may have run, or still run, on {}; its commands are collected first",
                host_ranges::folded(&hosts)
            ));
        }
        Some(_) => {}
    }
    Ok(rerun)
}
