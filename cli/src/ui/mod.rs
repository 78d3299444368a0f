//! The terminal, and text that is safe to show on it. Nothing here knows of jobs.

pub(crate) mod escape;
pub(crate) mod host_ranges;
pub(crate) mod log;
pub(crate) mod page;
pub(crate) mod panel;
mod prompt;
pub(crate) mod spool;
pub(crate) mod terminal;
