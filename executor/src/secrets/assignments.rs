//! `password = VALUE` and its kin, in text of any format.

use std::ops::Range;

use super::{SecretKeys, keys};

const QUOTES: &[u8] = b"\"'";
/// No key is longer, and no value is followed further. It keeps the search linear.
const FARTHEST: usize = 512;

/// The values that follow a secret key and a `=` or `:`. Each reaches to its closing quote, or else
/// to the end of its line.
pub(super) fn find(text: &[u8], keys: &SecretKeys) -> impl Iterator<Item = Range<usize>> {
    let signs = (0..text.len()).filter(|at| matches!(text[*at], b'=' | b':'));
    signs
        .filter(|sign| key_before(&text[..*sign]).is_some_and(|key| keys.is_secret(key)))
        .filter_map(|sign| value_after(text, sign + 1))
}

/// For a value that more follows on its line.
pub(super) fn first_word(text: &[u8], value: &Range<usize>) -> Range<usize> {
    let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b",;&\"'`)]}\\".contains(byte);
    let length = text[value.clone()].iter().position(ends_word);
    value.start..length.map_or(value.end, |length| value.start + length)
}

/// The values of `NAME=value` and `--name=value`, as a command or a URL has them.
pub(super) fn inline(text: &[u8], keys: &SecretKeys) -> impl Iterator<Item = Range<usize>> {
    let has_key = |sign: &usize| {
        text[..*sign].last().is_some_and(u8::is_ascii_alphanumeric)
            && key_before(&text[..*sign]).is_some_and(|key| keys.is_secret(key))
    };
    memchr::memchr_iter(b'=', text).filter(has_key).filter_map(|sign| {
        let value = value_after(text, sign + 1)?;
        let value = match text[sign + 1] {
            quote if QUOTES.contains(&quote) => value,
            _ if value.start == sign + 1 => first_word(text, &value),
            _ => return None,
        };
        let word = &text[value.clone()];
        let is_path = word.starts_with(b"/") && keys::is_plain(word);
        (!word.is_empty() && !is_path && !is_reference(word) && !is_placeholder(word))
            .then_some(value)
    })
}

/// Whether a shell or a template puts something else in its place.
pub(super) fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'(' | b'{', ..] | [b'`', ..] => true,
        [b'$', name @ ..] => {
            name.iter().all(|byte| byte.is_ascii_uppercase() || matches!(byte, b'_' | b'0'..=b'9'))
                || name.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'_')
        }
        _ => is_computed(value),
    }
}

/// What only stands for a value, or for the lack of one.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let words =
        ["true", "false", "yes", "no", "on", "off", "null", "none", "~", "|", ">", "{}", "[]"];
    words.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
        || value.starts_with(b"-----BEGIN PGP MESSAGE-----")
}

fn key_before(text: &[u8]) -> Option<&str> {
    let text = &text[text.len().saturating_sub(FARTHEST)..];
    let end = text.iter().rposition(|byte| !b" \t\"']".contains(byte))? + 1;
    let is_in_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let start = text[..end].iter().rposition(|byte| !is_in_key(byte)).map_or(0, |at| at + 1);
    let key = str::from_utf8(&text[start..end]).ok()?.trim_start_matches('-');
    (!key.is_empty()).then_some(key)
}

fn value_after(text: &[u8], from: usize) -> Option<Range<usize>> {
    let near = &text[from..text.len().min(from + FARTHEST)];
    let line = near.split(|byte| *byte == b'\n').next()?;
    // PHP, Ruby and Perl write `=>`.
    let value = line.strip_prefix(b"> ").unwrap_or(line).trim_ascii_start();
    let start = from + line.len() - value.len();
    let range = match value.trim_ascii_end() {
        [quote, rest @ ..] if QUOTES.contains(quote) => {
            start + 1..start + 1 + rest.iter().position(|it| it == quote).unwrap_or(rest.len())
        }
        bare => start..start + bare.len(),
    };
    (!range.is_empty()).then_some(range)
}

/// Whether a template works the value out, so that the text is not the value.
pub(super) fn is_computed(value: &[u8]) -> bool {
    value.windows(2).any(|pair| pair == b"{{" || pair == b"{%")
}

/// The values that a line of an SLS file spells out.
pub(super) fn literals(line: &str, keys: &SecretKeys) -> Vec<Range<usize>> {
    let bytes = line.as_bytes();
    let literal = |value: Range<usize>| {
        let (before, text) = (&bytes[..value.start], &bytes[value.clone()]);
        match before.last() {
            _ if is_computed(text) => None,
            Some(quote) if QUOTES.contains(quote) => Some(value),
            // In a tag, what has no quotes is a variable or a call.
            _ if is_computed(before) => None,
            _ if matches!(text, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) => None,
            _ if before.contains(&b'{') => Some(first_word(bytes, &value)),
            _ => {
                let length = text.windows(2).position(|pair| pair == b" #").unwrap_or(text.len());
                Some(value.start..value.start + text[..length].trim_ascii_end().len())
            }
        }
    };
    find(bytes, keys).filter_map(literal).filter(|value| !value.is_empty()).collect()
}
