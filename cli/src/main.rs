//! The `push` binary: flags in, the executor's events out as text or JSON.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod arguments;
mod background;
mod confirm;
mod doc;
mod escape;
mod event;
mod follow;
mod init;
mod jobs;
mod json;
mod manual;
mod names;
mod offline;
mod options;
mod page;
mod panel;
mod progress;
mod prompt;
mod reactor;
mod report;
mod salt_ssh;
mod spool;
mod terminal;
mod waiting;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use push_executor::Exit;

use crate::arguments::Invocation;
use crate::report::{Format, Output, Presenter};
use crate::terminal::Terminal;

#[global_allocator]
static ALLOCATOR: push_executor::CountingAllocator = push_executor::CountingAllocator;

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let terminal = Arc::new(Terminal::new());
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(arguments) = salt_ssh::arguments(&arguments) {
        return salt_ssh::perform(arguments, &terminal).into();
    }
    let exit = match Invocation::from_arguments(arguments.clone()) {
        Ok(Invocation::Online(command)) => follow::to_the_end(*command, &terminal),
        Ok(Invocation::Offline(command)) => command.perform(&terminal),
        Ok(Invocation::Jobs(command)) => command.perform(&terminal),
        Ok(Invocation::Reactor(command)) => command.perform(&terminal),
        Ok(Invocation::Doc(command)) => command.perform(&terminal),
        Ok(Invocation::Event(command)) => command.perform(&terminal),
        Ok(Invocation::Init(command)) => command.perform(&terminal),
        Ok(Invocation::Completions(command)) => command.perform(&terminal),
        Ok(Invocation::Man(command)) => command.perform(&terminal),
        Ok(Invocation::SaltSsh(_)) => Err("salt-ssh's options go after `salt-ssh`".into()),
        Err(usage) => Ok(explain(&usage, &arguments, &terminal)),
    };
    let exit = exit.unwrap_or_else(|error| {
        terminal.error(&error);
        error.downcast_ref::<confirm::Unconfirmed>().map_or(Exit::Refused, |it| it.exit)
    });
    ExitCode::from(terminal.close(exit) as u8)
}

/// Not clap's own exit, whose status of 2 would say that a state failed.
fn explain(usage: &clap::Error, arguments: &[OsString], terminal: &Terminal) -> Exit {
    let _ = usage.print();
    if !usage.use_stderr() {
        return Exit::Success;
    }
    let output = Output { out: Format::asked_for(arguments), ..Output::default() };
    let complaint = usage.to_string();
    let complaint = complaint.split("\n\n").next().unwrap_or_default();
    Presenter::new(&output, terminal).never_started(&complaint.trim_start_matches("error: "));
    Exit::Refused
}
