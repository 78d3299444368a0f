//! `--confirm`: a dry run, and a question, before the job itself.

use std::io::{self, IsTerminal};
use std::time::Duration;

use push_executor::{Exit, Fleet, Job, Status, Summary, Task, Verdict};

use super::signals::{Signals, brake_on_signals};
use super::watch::watch;
use crate::output::{JobDescription, Presenter};
use crate::ui::host_ranges::abbreviated;
use crate::ui::page::count;
use crate::ui::terminal::{Failure, Terminal};

const MAX_NAMES_WIDTH: usize = 200;

/// Why the job was not started, and the exit status for that.
#[derive(Debug)]
pub(crate) struct Unconfirmed {
    pub(crate) exit: Exit,
    reason: &'static str,
}

/// Returns only if the answer is yes.
pub(crate) async fn ask(
    fleet: &Fleet,
    job: &Job,
    verbose: bool,
    terminal: &Terminal,
) -> Result<(), Failure> {
    if !job.task.runs_states() {
        return Err("--confirm is only for applying states: nothing else has a dry run".into());
    } else if job.test {
        return Err("--confirm has nothing to ask about in a dry run".into());
    } else if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(
            "--confirm needs a terminal to ask on; --test shows the dry run without one".into()
        );
    }
    let summary = dry_run(fleet, job, verbose, terminal).await?;
    let stop = |exit, reason| Err(Unconfirmed { exit, reason }.into());
    if summary.exit() == Exit::Interrupted {
        return stop(Exit::Interrupted, "interrupted");
    } else if summary.groups().all(|(verdict, _)| verdict > Verdict::Failed) {
        return stop(summary.exit(), "no host had a dry run");
    }
    for (verdict, hosts) in summary.groups().filter(|(verdict, _)| *verdict > Verdict::Refused) {
        let part =
            if verdict == Verdict::Unfinished(Status::Unreachable) { "no" } else { "no whole" };
        let hosts = abbreviated(hosts, MAX_NAMES_WIDTH);
        terminal
            .warning(format_args!("{hosts} had {part} dry run, and would be tried all the same"));
    }

    let hosts: usize = summary.groups().map(|(_, hosts)| hosts.len()).sum();
    let question = match job.task {
        Task::Orchestrate(_) => "Run the orchestration?".to_owned(),
        _ => format!("Apply to {}?", count(hosts, "host")),
    };
    let mut signals = Signals::new()?;
    terminal.stderr().raw(format_args!("\n{question} [y/N] "));
    let answer = tokio::select! {
        line = tokio::task::spawn_blocking(|| io::stdin().lines().next()) => Some(line?.transpose()?),
        _ = signals.next() => None,
    };
    if !matches!(answer, Some(Some(_))) {
        terminal.stderr().gap();
    }
    match answer {
        Some(Some(line)) if ["y", "yes"].contains(&&*line.trim().to_lowercase()) => Ok(()),
        Some(_) => stop(Exit::Refused, "not confirmed"),
        None => stop(Exit::Interrupted, "interrupted"),
    }
}

async fn dry_run(
    fleet: &Fleet,
    job: &Job,
    verbose: bool,
    terminal: &Terminal,
) -> Result<Summary, Failure> {
    let mut job = job.clone();
    (job.test, job.fail_on_change, job.resumable) = (true, false, false);
    // Waves, pauses and a failure budget would hide hosts from the one who has to decide.
    job.rollout.waves.clear();
    (job.rollout.pause, job.rollout.max_fail) = (Duration::ZERO, None);

    let description = JobDescription::of(&job);
    let run = brake_on_signals(fleet.start(job)?)?;
    let mut presenter = Presenter::on_stderr(&description, verbose, terminal);
    presenter.start(description, run.hosts());
    Ok(watch(run, &mut presenter).await)
}

impl std::fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; nothing was applied", self.reason)
    }
}

impl std::error::Error for Unconfirmed {}
