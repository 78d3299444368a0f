//! Ranges of bytes in a text, and masking them.

use std::borrow::Cow;
use std::ops::Range;

/// What stands in a secret's place, whatever its length.
pub const REDACTED: &str = "**********";

/// In order, and with those that overlap made one.
pub(super) fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// The part of `range` on each line, without the white space around it.
pub(super) fn by_line(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut next = range.start;
    text[range].split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter_map(move |line| {
        let start = next + line.len() - line.trim_ascii_start().len();
        next += line.len();
        Some(start..start + line.trim_ascii().len()).filter(|part| !part.is_empty())
    })
}

pub(super) fn shifted(range: &Range<usize>, offset: usize) -> Range<usize> {
    range.start + offset..range.end + offset
}

pub(super) fn mask(text: &[u8], ranges: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    if ranges.is_empty() {
        return text.into();
    }
    let (mut masked, mut copied) = (Vec::with_capacity(text.len()), 0);
    for range in merged(ranges) {
        masked.extend(&text[copied..range.start]);
        masked.extend(REDACTED.bytes());
        copied = range.end;
    }
    masked.extend(&text[copied..]);
    masked.into()
}

pub(super) fn mask_text(text: &str, ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    match mask(text.as_bytes(), ranges) {
        Cow::Borrowed(_) => text.into(),
        // A binary secret may have matched part of a character.
        Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
    }
}
