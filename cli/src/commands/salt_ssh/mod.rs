//! `push salt-ssh`, or push under that name: salt-ssh's command line, output and exit statuses.

mod flags;
mod printer;
mod request;
mod saltfile;
mod unsupported;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Parser;
use push_executor::{Error, Exit, Fleet, Map, map};

use crate::output::{JobDescription, Presenter};
use crate::session;
use crate::session::signals::brake_on_signals;
use crate::session::watch::watch;
use crate::ui::terminal::{Failure, Terminal};
pub(crate) use flags::Flags;
use printer::Printer;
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

pub(crate) fn run(arguments: &[OsString], terminal: &Arc<Terminal>) -> u8 {
    let (flags, master) = match read(arguments) {
        Ok(read) => read,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { BAD_USAGE } else { 0 };
        }
    };
    let status = run_job(&flags, master, terminal).unwrap_or_else(|error| {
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
        let message = error.to_string();
        let first_line = message.lines().next().unwrap_or_default();
        refusal(format!("in the Saltfile: {}", first_line.trim_start_matches("error: ")))
    })?;
    flags.unsupported.refuse().map_err(refusal)?;
    Ok((flags, saltfile.settings))
}

fn run_job(flags: &Flags, master: Map, terminal: &Arc<Terminal>) -> Result<u8, Failure> {
    if flags.versions_report {
        terminal.result(concat!("push: ", env!("CARGO_PKG_VERSION"), "\n"));
        return Ok(0);
    }
    let mut settings = flags.settings(master, terminal)?;
    settings.operator = Some(terminal.clone());
    session::block_on(async {
        if flags.list_hosts {
            return list_hosts(flags, &Fleet::open(&settings)?, terminal);
        }
        let mut job = flags.job()?;
        let fleet = request::open_fleet(settings, &mut job)?;
        let printer = Printer::new(&flags.output, &fleet)?;
        let failure_to_write = printer.failure();
        let mut presenter = Presenter::with(Box::new(printer), terminal);
        let run = fleet.start(job.clone()).inspect_err(|error| presenter.never_started(error))?;
        let run = brake_on_signals(run)?;
        let description =
            JobDescription { id: Some(run.id().to_string()), ..JobDescription::of(&job) };
        if flags.output.wants_trace() {
            presenter.trace();
        }
        presenter.start(description, run.hosts());
        let summary = watch(run, &mut presenter).await;
        fleet.close().await;
        failure_to_write.check()?;
        // If no host matched, salt-ssh exits with 0, and a mistyped target passes for a deployment.
        match session::exit_of(&summary, &job)? {
            exit @ (Exit::Success | Exit::Interrupted) => Ok(exit as u8),
            _ => Ok(SOME_HOST_FAILED),
        }
    })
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
