//! The execution functions `file.*`.

pub(crate) mod change;
pub(crate) mod hash;
pub(crate) mod read;
