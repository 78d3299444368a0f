//! `--stream`: a command's lines as it prints them, each after its host's id.

use console::Style;
use push_executor::{Event, Stream};

use super::terse::prefixed;
use super::{ReportContext, Reporter};

pub(super) struct Lines {
    /// Otherwise stdout holds data, and all lines go to stderr.
    pub(super) has_stdout: bool,
}

impl Reporter for Lines {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        if let Event::Output { host, stream, lines, .. } = event {
            let is_result = self.has_stdout && *stream == Stream::Stdout;
            let mut page =
                if is_result { context.terminal.page() } else { context.terminal.aside() };
            prefixed(&mut page, host, &Style::new(), String::from_utf8_lossy(lines));
        }
    }
}
