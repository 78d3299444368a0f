//! Finding and loading SLS files: their names, the top files, and the pillar.

pub(crate) mod context;
pub(crate) mod names;
pub(crate) mod pillar;
pub(crate) mod top;
