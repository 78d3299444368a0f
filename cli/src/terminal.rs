//! Stdout for results, stderr for the rest, and the progress line that both must step around.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use console::Style;
use indicatif::ProgressBar;
use push_executor::Exit;

use crate::page::Page;

pub(crate) struct Terminal {
    /// Hidden until there is progress to show.
    pub(crate) bar: ProgressBar,
    broken: OnceLock<io::Error>,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        Self { bar: ProgressBar::hidden(), broken: OnceLock::new() }
    }

    /// A failed write does not stop the job: hosts left halfway would be worse than lost output.
    pub(crate) fn result(&self, text: &str) {
        if self.broken.get().is_none() && !text.is_empty() {
            let mut stdout = io::stdout();
            let write = || stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
            if let Err(error) = self.bar.suspend(write) {
                let _ = self.broken.set(error);
            }
        }
    }

    /// Results for people.
    pub(crate) fn page(&self) -> Page<'_> {
        Page::new(|text| self.result(text))
    }

    pub(crate) fn notice(&self, text: impl Display) {
        self.remark(Style::new(), text);
    }

    pub(crate) fn warning(&self, text: impl Display) {
        self.remark(Style::new().yellow(), format_args!("warning: {text}"));
    }

    pub(crate) fn error(&self, text: impl Display) {
        self.remark(Style::new().red(), format_args!("error: {text}"));
    }

    fn remark(&self, style: Style, text: impl Display) {
        let send = |text: &str| drop(self.bar.suspend(|| io::stderr().write_all(text.as_bytes())));
        Page::new(send).add(0, &style.for_stderr(), text);
    }

    /// A reader that left, as `head` does, has what it wanted. Results lost otherwise are a failure.
    pub(crate) fn close(&self, exit: Exit) -> Exit {
        match self.broken.get() {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.error(format_args!("could not write the results: {error}"));
                if exit == Exit::Interrupted { exit } else { Exit::Refused }
            }
            _ => exit,
        }
    }
}
