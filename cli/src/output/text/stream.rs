//! `--stream`: a command's lines as it prints them, each after its host's id.

use console::Style;
use push_executor::{Event, Stream};

use super::terse::prefixed;
use crate::output::{ReportContext, Reporter};

pub(crate) struct Lines {
    /// Otherwise stdout holds data, and all lines go to stderr.
    pub(crate) has_stdout: bool,
}

impl Reporter for Lines {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        if let Event::Output { host, stream, lines, .. } = event {
            let is_result = self.has_stdout && *stream == Stream::Stdout;
            let mut page =
                if is_result { context.terminal.stdout() } else { context.terminal.stderr() };
            prefixed(&mut page, host, &Style::new(), String::from_utf8_lossy(lines));
        }
    }
}
