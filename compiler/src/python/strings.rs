//! Python's handling of text, shared by string methods and filters.

use std::ops::Range;

use super::{Argument, Python, Result, Value, limits};

pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

pub(crate) fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub(crate) fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

pub(crate) fn repeat(text: &str, times: usize) -> Result<String> {
    limits::reserve_text(times, text.len())?;
    Ok(text.repeat(times))
}

pub(crate) fn join<T: AsRef<str>>(
    parts: impl IntoIterator<Item = Result<T>>,
    separator: &str,
) -> Result<String> {
    let mut joined = String::new();
    for (index, part) in parts.into_iter().enumerate() {
        joined.push_str(if index == 0 { "" } else { separator });
        joined.push_str(part?.as_ref());
        limits::check_text(joined.len())?;
    }
    limits::spend(joined.len()).map(|()| joined)
}

pub(crate) fn replace(text: &str, old: &str, new: &str, limit: usize) -> Result {
    limits::reserve_text(text.matches(old).take(limit).count(), new.len())?;
    Ok(text.replacen(old, new, limit).into())
}

/// Whether a character is one of `chars`, or, with none given, a space.
pub(crate) fn stripped_chars<'a>(chars: &'a Argument) -> Result<impl Fn(char) -> bool + 'a> {
    let chars = chars.given().map(Argument::str).transpose()?;
    Ok(move |c| chars.map_or_else(|| is_space(c), |chars| chars.contains(c)))
}

/// Python's `splitlines()`: each line, and the break that ends it.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_break =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(text.find(is_break).unwrap_or(text.len()));
        let length = if rest.starts_with("\r\n") {
            2
        } else {
            rest.chars().next().map_or(0, char::len_utf8)
        };
        text = &rest[length..];
        Some((line, &rest[..length]))
    })
}

pub(crate) fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

pub(crate) fn center(text: &str, width: usize, fill: &str) -> Result<String> {
    let missing = width.saturating_sub(text.chars().count());
    let before = missing / 2 + (missing & width & 1);
    Ok(repeat(fill, before)? + text + &repeat(fill, missing - before)?)
}

/// The part of a sequence between two optional bounds, which may count from its end.
pub(super) fn window(start: &Argument, stop: &Argument, length: usize) -> Result<Range<usize>> {
    let length = length as i128;
    let edge =
        |bound: i128| (if bound < 0 { bound + length } else { bound }).clamp(0, length) as usize;
    Ok(edge(start.int_or(0)?)..edge(stop.int_or(length)?))
}

/// The value as HTML, unless it is marked as being that already.
pub(crate) fn escaped(value: &Value) -> Result<String> {
    let text = value.text()?;
    Ok(if value.is_safe() { text.into_owned() } else { escape_html(&text) })
}

pub(crate) fn escape_html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity))
}

/// Python's `int(text, base)`. Base 0 means whichever the prefix names.
pub(crate) fn parse_int(text: &str, base: u32) -> Option<i128> {
    let text = without_underscores(text)?.to_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find(|(prefix, named)| digits.starts_with(prefix) && [0, *named].contains(&base));
    let (digits, base) = prefixed
        .map_or((digits, if base == 0 { 10 } else { base }), |(_, base)| (&digits[2..], base));
    if !(2..=36).contains(&base) || digits.starts_with(['+', '-']) {
        return None;
    }
    let size = i128::from_str_radix(digits, base).ok()?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// Python's `float(text)`.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    without_underscores(text)?.parse().ok()
}

fn without_underscores(number: &str) -> Option<String> {
    let groups = number.trim().split('_');
    groups.map(|group| (!group.is_empty()).then_some(group)).collect()
}

/// Python's `textwrap.wrap()`.
pub(crate) fn wrap(
    text: &str,
    width: usize,
    break_long_words: bool,
    break_on_hyphens: bool,
) -> Vec<String> {
    let mut chunks = wrap_chunks(text, break_on_hyphens);
    chunks.reverse();
    let mut lines = Vec::new();
    while !chunks.is_empty() {
        if !lines.is_empty() {
            chunks.pop_if(|chunk| chunk.trim().is_empty());
        }
        let (mut line, mut room) = (String::new(), width.max(1));
        let fits = |chunk: &str, room| chunk.chars().nth(room).is_none();
        while let Some(chunk) = chunks.pop_if(|chunk| fits(chunk, room)) {
            room -= chunk.chars().count();
            line.push_str(chunk);
        }
        if let Some(chunk) = chunks
            .pop_if(|chunk| !fits(chunk, width.max(1)) && (break_long_words || line.is_empty()))
        {
            let end = chunk
                .char_indices()
                .nth(room)
                .filter(|_| break_long_words)
                .map_or(chunk.len(), |(end, _)| end);
            line.push_str(&chunk[..end]);
            chunks.extend(chunk.get(end..).filter(|rest| !rest.is_empty()));
        }
        lines.extend(Some(line.trim_end().to_owned()).filter(|line| !line.is_empty()));
    }
    lines
}

/// Words and runs of spaces. A hyphen between two runs of letters also ends a word.
fn wrap_chunks(text: &str, break_on_hyphens: bool) -> Vec<&str> {
    let has_two_letters = |mut chars: Box<dyn Iterator<Item = char> + '_>| {
        (0..2).all(|_| chars.next().is_some_and(char::is_alphabetic))
    };
    let (mut chunks, mut start) = (Vec::new(), 0);
    for (end, c) in text.char_indices().skip(1) {
        let (before, after) = text.split_at(end);
        let after_hyphen = break_on_hyphens
            && before.strip_suffix('-').is_some_and(|word| {
                has_two_letters(Box::new(word.chars().rev()))
                    && has_two_letters(Box::new(after.chars()))
            });
        if after_hyphen
            || c.is_ascii_whitespace() != before.ends_with(|c: char| c.is_ascii_whitespace())
        {
            chunks.push(&text[start..end]);
            start = end;
        }
    }
    chunks.extend(text.get(start..).filter(|rest| !rest.is_empty()));
    chunks
}
