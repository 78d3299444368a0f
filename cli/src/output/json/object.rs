//! The object, keyed by host, that `--out json` prints.

use std::io::{self, Write};

use push_executor::Value;

use crate::ui::escape::{WorkflowCommandScanner, push_data};
use crate::ui::terminal::Terminal;

/// Members are held back to be printed in order, but not at any price in memory.
const MAX_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Object {
    held: Vec<(usize, String)>,
    held_bytes: usize,
    has_begun: bool,
}

impl Object {
    pub(crate) fn add(&mut self, position: usize, key: &str, value: &Value, terminal: &Terminal) {
        let mut member = Member {
            object: self,
            terminal,
            text: String::new(),
            scanner: WorkflowCommandScanner::default(),
            is_streaming: false,
        };
        // Neither this writer nor these values can fail.
        let _ = serde_json::to_writer(&mut member, key);
        member.text += ": ";
        let _ = serde_json::to_writer_pretty(&mut member, value);

        let Member { text, is_streaming, .. } = member;
        if is_streaming {
            terminal.result(&text);
        } else {
            self.held_bytes += text.len();
            self.held.push((position, text));
        }
    }

    pub(crate) fn close(mut self, terminal: &Terminal) {
        self.print_held(terminal);
        terminal.result(if self.has_begun { "\n}\n" } else { "{}\n" });
    }

    fn print_held(&mut self, terminal: &Terminal) {
        self.held_bytes = 0;
        self.held.sort_by_key(|(position, _)| *position);
        for (_, member) in std::mem::take(&mut self.held) {
            self.begin_member(terminal);
            terminal.result(&member);
        }
    }

    fn begin_member(&mut self, terminal: &Terminal) {
        terminal.result(if self.has_begun { ",\n  " } else { "{\n  " });
        self.has_begun = true;
    }
}

/// `"key": value` being written. Once there is too much to hold, it is printed as it comes.
struct Member<'a> {
    object: &'a mut Object,
    terminal: &'a Terminal,
    text: String,
    scanner: WorkflowCommandScanner,
    is_streaming: bool,
}

impl Write for Member<'_> {
    /// serde_json hands over whole characters, and line breaks only between values.
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        for line in String::from_utf8_lossy(piece).split_inclusive('\n') {
            push_data(&mut self.text, line, &mut self.scanner);
            self.text += if line.ends_with('\n') { "  " } else { "" };
        }
        if self.object.held_bytes + self.text.len() > MAX_HELD_BYTES {
            self.flush()?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_streaming, true) {
            self.object.print_held(self.terminal);
            self.object.begin_member(self.terminal);
        }
        self.terminal.result(&self.text);
        self.text.clear();
        Ok(())
    }
}
