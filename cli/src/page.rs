//! Text for people. All of it goes through [`printable`], because much of it comes from hosts.

use std::fmt::{self, Display, Write};

use console::Style;

const BUFFER_BYTES: usize = 1 << 16;

/// Lines that are safe for a terminal. They are sent in large pieces, the last when this is dropped.
pub(crate) struct Page<'a> {
    unsent: String,
    send: Box<dyn Fn(&str) + 'a>,
}

impl<'a> Page<'a> {
    pub(crate) fn new(send: impl Fn(&str) + 'a) -> Self {
        Self { unsent: String::new(), send: Box::new(send) }
    }

    /// Adds each line of `text`, indented by `depth` steps.
    pub(crate) fn add(&mut self, depth: usize, style: &Style, text: impl Display) {
        for line in text.to_string().lines() {
            let (line, indent) = (style.apply_to(spelled_out(line)), depth * 2);
            let _ = writeln!(self, "{:indent$}{line}", "");
        }
    }

    pub(crate) fn plain(&mut self, depth: usize, text: impl Display) {
        self.add(depth, &Style::new(), text);
    }

    pub(crate) fn gap(&mut self) {
        self.unsent.push('\n');
    }
}

impl Write for Page<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.unsent += text;
        if self.unsent.len() > BUFFER_BYTES {
            (self.send)(&self.unsent);
            self.unsent.clear();
        }
        Ok(())
    }
}

impl Drop for Page<'_> {
    fn drop(&mut self) {
        (self.send)(&self.unsent);
    }
}

/// Spells out the characters that a terminal would obey instead of showing.
pub(crate) fn printable(text: &str) -> String {
    spelled_out(text).to_string()
}

fn spelled_out(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match acts_on_terminals(c) && c != '\t' {
            true => c.escape_default().fmt(f),
            false => f.write_char(c),
        })
    })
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
    let first: String = text.lines().next().unwrap_or_default().chars().take(100).collect();
    if first.len() < text.trim_end().len() { first + "..." } else { first }
}
