//! The `push` binary: flags in, the executor's events out as text or JSON.
//!
//! Each module uses only those before it:
//!
//! 1. `ui`: the terminal, and text that is safe to show on it.
//! 2. `output`: a job's progress, and its results in each format.
//! 3. `options`: the groups of flags that commands share.
//! 4. `session`: starting a job, and watching it to its end.
//! 5. `commands`: each command's arguments, and what it does.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod commands;
mod options;
mod output;
mod session;
mod ui;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use push_executor::Exit;

use commands::Command;
use output::{Format, Output, Presenter};
use ui::terminal::Terminal;

#[global_allocator]
static ALLOCATOR: push_executor::CountingAllocator = push_executor::CountingAllocator;

fn main() -> ExitCode {
    let terminal = Arc::new(Terminal::new());
    if let Err(error) = ui::log::start(&terminal) {
        terminal.error(error);
        return ExitCode::from(Exit::Refused as u8);
    }
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(arguments) = commands::salt_ssh::arguments(&arguments) {
        return commands::salt_ssh::run(arguments, &terminal).into();
    }
    let exit = match Command::from_arguments(arguments.clone()) {
        Ok(command) => command.run(&terminal),
        Err(usage) => Ok(explain(&usage, &arguments, &terminal)),
    };
    let exit = exit.unwrap_or_else(|error| {
        terminal.error(&error);
        error.downcast_ref::<session::confirm::Unconfirmed>().map_or(Exit::Refused, |it| it.exit)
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
    let message = usage.to_string();
    let message = message.split("\n\n").next().unwrap_or_default();
    Presenter::new(&output, terminal).never_started(&message.trim_start_matches("error: "));
    Exit::Refused
}
