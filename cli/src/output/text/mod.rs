//! The formats for people, and the text that the other formats embed.

mod folding;
pub(crate) mod formatter;
pub(crate) mod highstate;
pub(crate) mod listing;
pub(super) mod markdown;
mod nested;
pub(crate) mod steps;
pub(crate) mod stream;
pub(crate) mod summary;
pub(crate) mod terse;
pub(crate) mod trace;
pub(crate) mod variants;
