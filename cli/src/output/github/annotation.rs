//! The workflow commands `::error` and `::warning`. They go to stderr, which the runner reads as it
//! does stdout, so that they never mix with results.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::ui::page::printable;
use crate::ui::terminal::Terminal;

#[derive(Clone, Copy)]
pub(super) enum Level {
    Warning,
    Error,
}

pub(super) fn annotate(
    level: Level,
    title: &str,
    place: Option<(PathBuf, usize)>,
    message: &str,
    terminal: &Terminal,
) {
    let command = match level {
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let place = place.map(|(file, line)| {
        let file = property(&in_workspace(&file).to_string_lossy());
        if line == 0 { format!("file={file},") } else { format!("file={file},line={line},") }
    });
    let (place, title, message) = (place.unwrap_or_default(), property(title), data(message));
    terminal.stderr().raw(format_args!("::{command} {place}title={title}::{message}\n"));
}

/// GitHub finds a file by its path in the repository.
fn in_workspace(file: &Path) -> PathBuf {
    let relative = || {
        let workspace = std::env::var_os("GITHUB_WORKSPACE").unwrap_or_else(|| ".".into());
        let workspace = Path::new(&workspace).canonicalize().ok()?;
        Some(file.canonicalize().ok()?.strip_prefix(workspace).ok()?.to_owned())
    };
    relative().unwrap_or_else(|| file.to_owned())
}

fn data(text: &str) -> String {
    text.lines().map(|line| printable(line).replace('%', "%25")).join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
