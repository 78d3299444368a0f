//! Stdout for results, stderr for the rest, and the progress panel which is erased before either is written to.

use parking_lot::{Mutex, MutexGuard};
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;

use console::Style;
use push_executor::Exit;

use super::page::{Medium, Page};
use super::panel::Panel;

/// Any error that ends a command. All that is done with it is to print it.
pub(crate) type Failure = Box<dyn std::error::Error>;

pub(crate) struct Terminal {
    panel: Mutex<Panel>,
    /// Whether somebody is looking at stdout.
    pub(crate) shows_results: bool,
    broken: OnceLock<io::Error>,
    has_lost_results: OnceLock<()>,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        // Otherwise CLICOLOR_FORCE would win.
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            console::set_colors_enabled(false);
            console::set_colors_enabled_stderr(false);
        }
        Self {
            panel: Mutex::default(),
            shows_results: io::stdout().is_terminal(),
            broken: OnceLock::new(),
            has_lost_results: OnceLock::new(),
        }
    }

    pub(crate) fn panel(&self) -> MutexGuard<'_, Panel> {
        self.panel.lock()
    }

    /// Gives `work` the terminal to itself.
    pub(crate) fn suspend<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut panel = self.panel();
        panel.erase();
        work()
    }

    /// A failed write does not stop the job: hosts left halfway would be worse than lost output.
    pub(crate) fn result(&self, text: &str) {
        if self.broken.get().is_none() && !text.is_empty() {
            let (mut panel, mut stdout) = (self.panel(), io::stdout());
            // Behind a pipe there may be a program that prints to the same terminal.
            panel.erase();
            panel.is_mid_line = self.shows_results && !text.ends_with('\n');
            if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
                let _ = self.broken.set(error);
            }
        }
    }

    /// Whether results can no longer be written.
    pub(crate) fn is_broken(&self) -> bool {
        self.broken.get().is_some()
    }

    /// Results for people.
    pub(crate) fn stdout(&self) -> Page<'_> {
        Page::on(Medium::Stdout, |text| self.result(text))
    }

    /// Text for people that is not the result.
    pub(crate) fn stderr(&self) -> Page<'_> {
        Page::on(Medium::Stderr, |text| {
            if !text.is_empty() {
                let _ = self.suspend(|| io::stderr().write_all(text.as_bytes()));
            }
        })
    }

    pub(crate) fn page_on(&self, medium: Medium) -> Page<'_> {
        if medium == Medium::Stderr { self.stderr() } else { self.stdout() }
    }

    pub(crate) fn notice(&self, text: impl Display) {
        self.stderr().plain(0, text);
    }

    pub(crate) fn warning(&self, text: impl Display) {
        self.stderr().add(0, &Style::new().yellow(), format_args!("warning: {text}"));
    }

    pub(crate) fn error(&self, text: impl Display) {
        self.stderr().add(0, &Style::new().red(), format_args!("error: {text}"));
    }

    /// Reports results that could not be written, and makes that count in the exit status.
    pub(crate) fn write_failed(&self, what: impl Display, cause: impl Display) {
        self.error(format_args!("could not write {what}: {cause}"));
        let _ = self.has_lost_results.set(());
    }

    /// A reader that left, as `head` does, has what it wanted. Results lost otherwise are a failure.
    pub(crate) fn close(&self, exit: Exit) -> Exit {
        if let Some(error) = self.broken.get().filter(|it| it.kind() != ErrorKind::BrokenPipe) {
            self.write_failed("the results", error);
        }
        match self.has_lost_results.get() {
            Some(()) if exit != Exit::Interrupted => Exit::Refused,
            _ => exit,
        }
    }
}
