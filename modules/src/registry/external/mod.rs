//! States that are not built in.

pub(crate) mod program;
pub(crate) mod python;
