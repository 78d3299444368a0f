//! Salt's own outputters, for `push salt-ssh`.

pub(crate) mod highstate;
pub(crate) mod nested;
