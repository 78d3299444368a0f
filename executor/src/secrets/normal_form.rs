//! Text with its escapes decoded, and without white space, quotes and backslashes. A secret has the
//! same normal form however it was folded or quoted, and however often.

use std::ops::Range;

use super::ranges::by_line;

const ENTITIES: [(&[u8], u8); 5] =
    [(b"&amp;", b'&'), (b"&lt;", b'<'), (b"&gt;", b'>'), (b"&quot;", b'"'), (b"&apos;", b'\'')];

pub(super) fn normal_form(text: &[u8]) -> Vec<u8> {
    let mut form = Vec::with_capacity(text.len());
    walk(text, |byte, _| form.push(byte));
    form
}

/// Where `text` has what its normal form has at `ranges`, which are in order and apart.
pub(super) fn origins(text: &[u8], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut found, mut ranges) = (Vec::new(), ranges.iter().peekable());
    let (mut position, mut start) = (0, 0);
    walk(text, |_, source| {
        if ranges.peek().is_some_and(|range| range.start == position) {
            start = source.start;
        }
        position += 1;
        if ranges.next_if(|range| range.end == position).is_some() {
            found.extend(by_line(text, start..source.end));
        }
    });
    found
}

/// Gives each byte of the normal form, and the part of `text` that it stands for.
fn walk(text: &[u8], mut give: impl FnMut(u8, Range<usize>)) {
    let (mut at, mut buffer) = (0, [0; 4]);
    while let Some(byte) = text.get(at) {
        let (bytes, length) = match unescape(&text[at..]) {
            Some((c, length)) => (c.encode_utf8(&mut buffer).as_bytes(), length),
            None => (std::slice::from_ref(byte), 1),
        };
        for &byte in bytes.iter().filter(|byte| **byte > b' ' && !b"\"'\\".contains(byte)) {
            give(byte, at..at + length);
        }
        at += length;
    }
}

/// The character that `text` begins by escaping, and the length of the escape.
fn unescape(text: &[u8]) -> Option<(char, usize)> {
    let code = |from: usize, to: usize, radix| {
        let number = u32::from_str_radix(str::from_utf8(text.get(from..to)?).ok()?, radix).ok()?;
        Some(char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER))
    };
    let fixed = |from, to, radix| Some((code(from, to, radix)?, to));
    let entity = |from, radix| {
        let end = text.iter().take(12).position(|byte| *byte == b';')?;
        Some((code(from, end, radix)?, end + 1))
    };
    match text {
        [b'\\', b'n' | b'r' | b't', ..] => Some((' ', 2)),
        [b'\\', b'x', ..] => fixed(2, 4, 16),
        [b'\\', b'u', ..] => fixed(2, 6, 16),
        [b'\\', b'U', ..] => fixed(2, 10, 16),
        [b'\\', b'0'..=b'3', ..] => fixed(1, 4, 8),
        [b'%', ..] => fixed(1, 3, 16),
        [b'&', b'#', b'x' | b'X', ..] => entity(3, 16),
        [b'&', b'#', ..] => entity(2, 10),
        [b'&', ..] => {
            let (name, byte) = ENTITIES.iter().find(|(name, _)| text.starts_with(name))?;
            Some(((*byte).into(), name.len()))
        }
        _ => None,
    }
}
