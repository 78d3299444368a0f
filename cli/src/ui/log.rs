//! `PUSH_LOG`: why a batch ended, or a fact was read again.

use std::io;
use std::sync::Arc;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::terminal::{Failure, Terminal};

/// Only push's own lines are shown, because those of libraries are not redacted.
pub(crate) fn start(terminal: &Arc<Terminal>) -> Result<(), Failure> {
    let Some(level) = std::env::var_os("PUSH_LOG").filter(|level| !level.is_empty()) else {
        return Ok(());
    };
    let level = level.to_string_lossy();
    let level: LevelFilter =
        level.parse().map_err(|_| format!("PUSH_LOG takes `debug` or `off`, not '{level}'"))?;
    let terminal = terminal.clone();
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_level(false);
    let lines = lines.with_writer(move || Notices(terminal.clone()));
    Ok(tracing_subscriber::registry()
        .with(Targets::new().with_target("push", level))
        .with(lines)
        .try_init()?)
}

/// The subscriber writes each line in one piece.
struct Notices(Arc<Terminal>);

impl io::Write for Notices {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.notice(String::from_utf8_lossy(line).trim_end());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
