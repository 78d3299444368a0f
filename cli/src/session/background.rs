//! `--async`: the job runs in a second process, which detaches from the caller once the store has it.
//!
//! That process gets the same command line, and reports any mistake in it on the caller's stderr.
//! Its stdout is a pipe to the first process, which waits for that to close.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::process::parent_id;
use std::process::{Command, Stdio};

use clap::ValueEnum;
use nix::unistd::{close, dup2_stderr, dup2_stdin, dup2_stdout, setsid};
use push_executor::{Exit, Fleet, Job, JobId, Run};

use crate::output::{Format, Output};
use crate::ui::terminal::{Failure, Terminal};

/// Holds the first process's id, so that a push which the job starts does not take it for its own.
const MARKER: &str = "PUSH_ASYNC_PARENT";
const FORMAT_LABEL: &str = "out";

pub(crate) fn is_this_process() -> bool {
    std::env::var(MARKER).is_ok_and(|parent| parent == parent_id().to_string())
}

/// The part of the first process.
pub(crate) fn delegate(output: &Output, terminal: &Terminal) -> Result<Exit, Failure> {
    refuse_unused_options(output)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(MARKER, std::process::id().to_string());
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut printed = String::new();
    child.stdout.take().map(|mut pipe| pipe.read_to_string(&mut printed)).transpose()?;
    terminal.result(&printed);
    if printed.trim_end().parse::<JobId>().is_ok() {
        return Ok(Exit::Success);
    }
    match child.wait()? {
        status if status.success() => Ok(Exit::Success),
        status if status.code() == Some(Exit::Refused as i32) => Ok(Exit::Refused),
        status => Err(format!("the job's process ended before it gave an id ({status})").into()),
    }
}

fn refuse_unused_options(output: &Output) -> Result<(), Failure> {
    let options = [
        (output.verbose > 0, "--verbose"),
        (output.confirm, "--confirm"),
        (output.no_fold, "--no-fold"),
        (output.report.is_some(), "--report"),
        (output.command.stream, "--stream"),
    ];
    match options.iter().find(|(is_set, _)| *is_set) {
        Some((_, name)) => {
            Err(format!("--async prints only the job's id, and cannot do {name}").into())
        }
        None => Ok(()),
    }
}

/// Only the id is printed now, so `--out` is kept for `push jobs show` and `wait`.
pub(crate) fn save_format(output: &Output, job: &mut Job) {
    if let Some(format) = output.out.to_possible_value().filter(|_| output.out != Format::default())
    {
        job.labels.insert(FORMAT_LABEL.into(), format.get_name().into());
    }
}

pub(crate) fn clear_format(job: &mut Job) {
    job.labels.remove(FORMAT_LABEL);
}

pub(crate) fn saved_format(job: &Job) -> Option<Format> {
    Format::from_str(job.labels.get(FORMAT_LABEL)?, false).ok()
}

/// The part of the second process.
pub(crate) struct BackgroundProcess {
    /// Beyond the standard three. The roster may be one of them, so they are closed late.
    inherited: Vec<RawFd>,
}

impl BackgroundProcess {
    /// To be called before this process has opened anything.
    pub(crate) fn new() -> Self {
        let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
        let paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        // One of them was the listing's own, and is gone by now.
        let open = paths.iter().filter(|path| path.metadata().is_ok());
        let numbers = open.filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        Self { inherited: numbers.filter(|number| *number > 2).collect() }
    }

    /// Detaches first, so that nothing which the job starts can inherit what is the caller's.
    pub(crate) async fn submit(self, fleet: &Fleet, job: Job) -> Result<Run, Failure> {
        let (stdout, stderr) = (keep(io::stdout())?, keep(io::stderr())?);
        let null = File::options().read(true).write(true).open("/dev/null")?;
        setsid()?;
        dup2_stdin(&null)?;
        dup2_stdout(&null)?;
        dup2_stderr(&null)?;
        for descriptor in self.inherited {
            let _ = close(descriptor);
        }
        match fleet.submit(job).await {
            Ok(run) => {
                drop(stderr);
                // The job goes on even if the caller has left.
                let _ = File::from(stdout).write_all(format!("{}\n", run.id()).as_bytes());
                Ok(run)
            }
            Err(error) => {
                dup2_stdout(stdout)?;
                dup2_stderr(stderr)?;
                Err(error.into())
            }
        }
    }
}

fn keep(stream: impl AsFd) -> io::Result<OwnedFd> {
    stream.as_fd().try_clone_to_owned()
}
