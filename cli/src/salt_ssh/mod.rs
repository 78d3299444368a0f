//! `push salt-ssh`, or push under that name: salt-ssh's command line, output and exit statuses.

mod flags;
mod foreign;
mod highstate;
mod nested;
mod output;
mod request;
mod saltfile;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use push_executor::{Error, Exit, Fleet, Map, map};

use crate::Failure;
use crate::follow;
use crate::report::{Presenter, Subject};
use crate::terminal::Terminal;
pub(crate) use flags::Flags;
use output::Printer;
use saltfile::Saltfile;

const NAME: &str = "salt-ssh";
/// Salt's `EX_AGGREGATE`.
const SOME_HOST_FAILED: u8 = 20;
const BAD_USAGE: u8 = 64;

/// salt-ssh's own arguments, if this is how push was started.
pub(crate) fn arguments(all: &[OsString]) -> Option<&[OsString]> {
    match all {
        [program, rest @ ..] if Path::new(program).ends_with(NAME) => Some(rest),
        [_, command, rest @ ..] if command == NAME => Some(rest),
        _ => None,
    }
}

pub(crate) fn perform(arguments: &[OsString], terminal: &Arc<Terminal>) -> u8 {
    let (flags, master) = match read(arguments) {
        Ok(read) => read,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { BAD_USAGE } else { 0 };
        }
    };
    let status = run(&flags, master, terminal).unwrap_or_else(|error| {
        terminal.error(&error);
        Exit::Refused as u8
    });
    match terminal.close(Exit::Success) {
        Exit::Success => status,
        unwritten => status.max(unwritten as u8),
    }
}

/// Also gives the Saltfile's other settings.
fn read(arguments: &[OsString]) -> Result<(Flags, Map), clap::Error> {
    let parse = |defaults: &[OsString]| {
        Flags::try_parse_from([NAME.into()].iter().chain(defaults).chain(arguments))
    };
    let refusal = |why| clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{why}\n"));
    let saltfile = Saltfile::find(&parse(&[])?).map_err(refusal)?;
    let flags = parse(&saltfile.options).map_err(|error| {
        let complaint = error.to_string();
        let first_line = complaint.lines().next().unwrap_or_default();
        refusal(format!("in the Saltfile: {}", first_line.trim_start_matches("error: ")))
    })?;
    flags.lacking.refuse().map_err(refusal)?;
    Ok((flags, saltfile.settings))
}

fn run(flags: &Flags, master: Map, terminal: &Arc<Terminal>) -> Result<u8, Failure> {
    if flags.versions_report {
        terminal.result(concat!("push: ", env!("CARGO_PKG_VERSION"), "\n"));
        return Ok(0);
    }
    let mut settings = flags.settings(master, terminal)?;
    settings.operator = Some(terminal.clone());
    let runtime = tokio::runtime::Runtime::new()?;
    let status = runtime.block_on(async {
        if flags.list_hosts {
            return list_hosts(flags, &Fleet::open(&settings)?, terminal);
        }
        let mut job = flags.job()?;
        let fleet = request::open_fleet(settings, &mut job)?;
        let printer = Printer::new(&flags.output, &fleet)?;
        let failure_to_write = printer.failure();
        let mut presenter = Presenter::with(Box::new(printer), terminal);
        let started = Instant::now();
        let run = follow::start_job(&fleet, job.clone());
        let run = run.inspect_err(|error| presenter.never_started(error))?;
        let subject = Subject { id: Some(run.id().to_string()), ..Subject::of(&job) };
        if flags.output.wants_trace() {
            presenter.trace();
        }
        presenter.start(subject, run.hosts());
        let summary = follow::watch(run, &mut presenter).await;
        presenter.finish(&summary, started.elapsed());
        fleet.close().await;
        failure_to_write.check()?;
        match summary.exit() {
            // Here salt-ssh exits with 0, and a mistyped target passes for a deployment.
            Exit::Refused if summary.groups().next().is_none() => {
                Err(Error::NoMatch(job.target).into())
            }
            exit @ (Exit::Success | Exit::Interrupted) => Ok(exit as u8),
            _ => Ok(SOME_HOST_FAILED),
        }
    });
    runtime.shutdown_background();
    status
}

fn list_hosts(flags: &Flags, fleet: &Fleet, terminal: &Terminal) -> Result<u8, Failure> {
    let printer = Printer::new(&flags.output, fleet)?;
    let roster = std::path::absolute(fleet.roster_file().ok_or(Error::NoRoster)?)?;
    let roster = roster.display().to_string();
    printer.print_data(map! { roster => Map::from_iter(fleet.addresses()) }, terminal);
    printer.failure().check().map(|()| 0)
}

fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
