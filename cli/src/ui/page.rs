//! Text for people. All of it is made harmless first, because much of it comes from hosts.

use std::fmt::{self, Display, Write};

use console::Style;
use push_executor::Value;

use super::escape::{IS_GITHUB_ACTIONS, escaped, markup};

const BUFFER_BYTES: usize = 1 << 16;

/// Lines that are safe to show. They are sent in large pieces, the last when this is dropped.
pub(crate) struct Page<'a> {
    medium: Medium,
    unsent: String,
    is_mid_line: bool,
    /// Added to every depth.
    margin: usize,
    send: Box<dyn FnMut(&str) + 'a>,
}

/// Where a page is shown, which decides what becomes of its styles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    Stdout,
    Stderr,
    /// Without styles, for a serializer that does its own quoting.
    Plain,
    Html,
}

impl<'a> Page<'a> {
    pub(crate) fn on(medium: Medium, send: impl FnMut(&str) + 'a) -> Self {
        Self { medium, unsent: String::new(), is_mid_line: false, margin: 0, send: Box::new(send) }
    }

    pub(crate) fn medium(&self) -> Medium {
        self.medium
    }

    /// Adds each line of `text`, indented by `depth` steps.
    pub(crate) fn add(&mut self, depth: usize, style: &Style, text: impl Display) {
        let style = if self.medium == Medium::Stderr { &style.clone().for_stderr() } else { style };
        let class = if self.medium == Medium::Html { class(style) } else { None };
        for line in text.to_string().lines() {
            let _ = write!(self, "{:1$}", "", (self.margin + depth) * 2);
            let _ = match (self.medium, class) {
                (Medium::Stdout | Medium::Stderr, _) => {
                    writeln!(self, "{}", style.apply_to(escaped(line, *IS_GITHUB_ACTIONS)))
                }
                (Medium::Plain, _) => writeln!(self, "{}", escaped(line, false)),
                (_, Some(class)) => writeln!(self, "<span class={class}>{}</span>", markup(line)),
                (_, None) => writeln!(self, "{}", markup(line)),
            };
        }
    }

    pub(crate) fn plain(&mut self, depth: usize, text: impl Display) {
        self.add(depth, &Style::new(), text);
    }

    pub(crate) fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.margin += 1;
        write(self);
        self.margin -= 1;
    }

    pub(crate) fn gap(&mut self) {
        self.unsent.push('\n');
    }

    /// Adds text that is safe already, as it is.
    pub(crate) fn raw(&mut self, text: impl Display) {
        let _ = write!(self, "{text}");
    }

    /// Adds a piece of another page, indented by `depth` steps.
    pub(crate) fn paste(&mut self, depth: usize, piece: &str) {
        for line in piece.split_inclusive('\n') {
            let indent = if self.is_mid_line { 0 } else { (self.margin + depth) * 2 };
            let _ = write!(self, "{:indent$}{line}", "");
            self.is_mid_line = !line.ends_with('\n');
        }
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

fn class(style: &Style) -> Option<&'static str> {
    let new = Style::new;
    let classes = [
        (new().red(), "red"),
        (new().green(), "green"),
        (new().yellow(), "yellow"),
        (new().cyan(), "cyan"),
    ];
    classes.into_iter().find(|(colour, _)| colour == style).map(|(_, class)| class)
}

/// Spells out the characters that a terminal would obey instead of showing.
pub(crate) fn printable(text: &str) -> String {
    escaped(text, *IS_GITHUB_ACTIONS).to_string()
}

/// A value as it is printed: bytes too are text.
pub(crate) fn value_text(scalar: &Value) -> String {
    match scalar {
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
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
