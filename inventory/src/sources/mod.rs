//! The notations that an inventory is read from.

pub(crate) mod ansible;
pub(crate) mod host_list;
pub(crate) mod salt;
