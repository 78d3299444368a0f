//! Keeping hosts' text from acting on whatever shows it: a terminal, a CI runner or a browser.
//!
//! GitHub's runner obeys a line that begins with `::` after any blanks, and `##[` anywhere in one.

use std::fmt::{self, Display, Write};
use std::sync::LazyLock;

pub(crate) static IS_GITHUB_ACTIONS: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"));

/// Control characters, those that reverse the direction of what follows, and those that XML forbids.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Finds the characters without which a text has no workflow command. It looks at ASCII only, so
/// that invisible characters cannot hide one.
#[derive(Default)]
pub(crate) struct WorkflowCommandScanner {
    /// The line's latest ASCII characters, leading blanks aside.
    last: [Option<char>; 2],
}

impl WorkflowCommandScanner {
    pub(crate) fn is_trigger(&mut self, c: char) -> bool {
        let is_trigger =
            matches!((self.last, c), ([None, Some(':')], ':') | ([Some('#'), Some('#')], '['));
        match c {
            '\n' => self.last = [None; 2],
            ' ' | '\t' if self.last[1].is_none() => {}
            c if c.is_ascii() => self.last = [self.last[1], Some(c)],
            _ => {}
        }
        is_trigger
    }
}

/// One line for people, with what would be obeyed instead of shown spelled out.
pub(crate) fn escaped(text: &str, escape_commands: bool) -> impl Display {
    fmt::from_fn(move |f| {
        let (mut scanner, mut written) = (WorkflowCommandScanner::default(), 0);
        for (at, c) in text.char_indices() {
            let is_trigger = escape_commands && scanner.is_trigger(c);
            if is_trigger || (is_unprintable(c) && c != '\t') {
                f.write_str(&text[written..at])?;
                written = at + c.len_utf8();
                if is_trigger { write!(f, "\\{c}")? } else { c.escape_default().fmt(f)? }
            }
        }
        f.write_str(&text[written..])
    })
}

/// Text for HTML, in an element or an attribute.
pub(crate) fn markup(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut scanner = WorkflowCommandScanner::default();
        text.chars().try_for_each(|c| match (c, scanner.is_trigger(c)) {
            ('&', _) => f.write_str("&amp;"),
            ('<', _) => f.write_str("&lt;"),
            ('>', _) => f.write_str("&gt;"),
            ('"', _) => f.write_str("&quot;"),
            ('\'', _) | (_, true) => write!(f, "&#{};", u32::from(c)),
            ('\n' | '\t', _) => f.write_char(c),
            _ if is_unprintable(c) => c.escape_default().fmt(f),
            _ => f.write_char(c),
        })
    })
}

/// Adds a piece of JSON or YAML, in which any harmful character stands between double quotes. A
/// parser reads the same data back.
pub(crate) fn push_data(into: &mut String, piece: &str, scanner: &mut WorkflowCommandScanner) {
    for c in piece.chars() {
        if scanner.is_trigger(c) || (is_unprintable(c) && c != '\n') {
            let _ = write!(into, "\\u{:04x}", u32::from(c));
        } else {
            into.push(c);
        }
    }
}

/// The same for a whole document.
pub(crate) fn data(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    push_data(&mut safe, text, &mut WorkflowCommandScanner::default());
    safe
}
