//! Text for people. All of it goes through [`printable`], because much of it comes from hosts.

use std::fmt::{Display, Write};

use console::Style;

/// Lines that are safe to send to a terminal.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    /// Adds each line of `text`, indented by `depth` steps.
    pub(crate) fn add(&mut self, depth: usize, style: &Style, text: impl Display) {
        for line in text.to_string().lines() {
            let (line, indent) = (style.apply_to(printable(line)), depth * 2);
            let _ = writeln!(self.0, "{:indent$}{line}", "");
        }
    }

    pub(crate) fn plain(&mut self, depth: usize, text: impl Display) {
        self.add(depth, &Style::new(), text);
    }

    pub(crate) fn gap(&mut self) {
        self.0.push('\n');
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Spells out the characters that a terminal would obey instead of showing.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts_on_terminals(c) && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Control characters, and those that reverse the direction of what follows.
pub(crate) fn acts_on_terminals(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `1 host`, `2 hosts`.
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// `a, b, c and 12 more`.
pub(crate) fn some_of(hosts: &[impl AsRef<str>], shown: usize) -> String {
    let names: Vec<_> = hosts.iter().take(shown).map(AsRef::as_ref).collect();
    match hosts.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// The start of a state's id, which can be a whole script.
pub(crate) fn headline(text: &str) -> String {
    let first: String = text
        .lines()
        .next()
        .unwrap_or_default()
        .chars()
        .take(100)
        .collect();
    if first.len() < text.trim_end().len() {
        first + "..."
    } else {
        first
    }
}
