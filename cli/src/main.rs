//! The `push` binary: flags in, the executor's events out as text or JSON.

mod arguments;
mod follow;
mod offline;
mod options;
mod page;
mod progress;
mod prompt;
mod report;
mod terminal;
mod waiting;

use std::process::ExitCode;
use std::sync::Arc;

use push_executor::Exit;

use crate::arguments::Invocation;
use crate::terminal::Terminal;

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let command = match Invocation::from_arguments(std::env::args_os().collect()) {
        Ok(command) => command,
        Err(usage) => {
            let _ = usage.print();
            // Not clap's own status of 2, which here means that a state failed.
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    let terminal = Arc::new(Terminal::new());
    let exit = match command {
        Invocation::Online(command) => follow::to_the_end(*command, &terminal),
        Invocation::Offline(command) => command.perform(&terminal),
    };
    let exit = exit.unwrap_or_else(|error| {
        terminal.error(&error);
        Exit::Refused
    });
    ExitCode::from(terminal.close(exit) as u8)
}
