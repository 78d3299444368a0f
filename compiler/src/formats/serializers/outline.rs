//! Where the parts of a JSON or YAML document stand in its text.

use std::ops::Range;

use push_value::Value;

pub(crate) struct Outline {
    pub(crate) span: Range<usize>,
    /// Whether it is written between brackets.
    pub(crate) is_flow: bool,
    /// Empty unless it is a list or a mapping.
    pub(crate) members: Vec<Member>,
}

pub(crate) struct Member {
    /// The item's index or the entry's key.
    pub(crate) key: Value,
    /// The key's text. Of an item, the empty span where it begins, before any dash.
    pub(crate) head: Range<usize>,
    pub(crate) value: Outline,
}

/// A document as it is read in order to be edited.
pub(crate) struct Parsed {
    /// A scalar that [`Value`] cannot hold stands here as its text.
    pub(crate) value: Value,
    pub(crate) outline: Outline,
    /// Whether some scalar would be spelled differently if `value` were written out. Other programs
    /// may then read something else: `0644` as `644`, or a date as text.
    pub(crate) has_own_spellings: bool,
}

impl Outline {
    pub(crate) fn scalar(span: Range<usize>) -> Self {
        Self { span, is_flow: false, members: Vec::new() }
    }
}
