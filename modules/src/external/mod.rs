//! States that a tree brings with it.

pub(crate) mod program;
