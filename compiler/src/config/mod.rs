//! The controller's own files: the master file and rosters.

pub(crate) mod git;
pub(crate) mod master;
pub(crate) mod roster;
