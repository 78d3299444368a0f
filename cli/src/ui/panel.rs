//! A few lines on stderr that are drawn over and over, below all that has been printed.
//!
//! Between draws the cursor rests at the panel's start, so erasing from there on removes it whole,
//! however a resized terminal has wrapped its lines. Counting lines back, as indicatif does, then
//! leaves stale rows or erases results.

use std::io::{self, IsTerminal, Write};

use console::{Term, truncate_str};
use itertools::Itertools;

/// Erases from the second column on, because from the screen's corner tmux would first copy all of
/// it to its history.
const ERASE_BELOW: &str = "\r \x1b[J\r\x1b[K";
const UP: &str = "\x1b[A";
const NEXT_ROW: &str = "\r\x1b[B\x1b[K";
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";

#[derive(Default)]
pub(crate) struct Panel {
    /// While it is drawn: how many rows it has made for itself, and on what screen.
    reserved: Option<(usize, PanelSize)>,
    /// Results have left the cursor inside a line, which a panel would erase.
    pub(crate) is_mid_line: bool,
}

/// How much a panel may show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PanelSize {
    pub(crate) lines: usize,
    pub(crate) columns: usize,
    screen_rows: u16,
}

impl PanelSize {
    /// As the terminal is now, or `None` without one that can move its cursor.
    pub(crate) fn measure() -> Option<Self> {
        if !io::stderr().is_terminal() || std::env::var_os("TERM").is_none_or(|term| term == "dumb")
        {
            return None;
        }
        let (rows, columns) = Term::stderr().size();
        // A character in the last column would wrap on some terminals.
        let columns = usize::from(columns).saturating_sub(1);
        Some(Self { lines: usize::from(rows / 2).clamp(1, 10), columns, screen_rows: rows })
    }
}

impl Panel {
    pub(crate) fn draw(&mut self, lines: &[String], size: PanelSize) {
        if self.is_mid_line {
            return;
        }
        let lines = &lines[..lines.len().min(size.lines)];
        // Only reserving rows scrolls. So a screen that has shrunk, and not yet said so, takes no harm.
        let mut scroll = String::new();
        if self.reserved.is_none_or(|(rows, then)| rows < lines.len() || then != size) {
            scroll = ["\n", UP].map(|step| step.repeat(lines.len().saturating_sub(1))).concat();
            self.reserved = Some((lines.len(), size));
        }
        let text = lines.iter().map(|line| truncate_str(line, size.columns, "")).join(NEXT_ROW);
        let frame = format!("{ERASE_BELOW}{scroll}{SAVE_CURSOR}{text}{RESTORE_CURSOR}");
        let _ = io::stderr().write_all(frame.as_bytes());
    }

    pub(crate) fn erase(&mut self) {
        if self.reserved.take().is_some() {
            let _ = io::stderr().write_all(ERASE_BELOW.as_bytes());
        }
    }
}
