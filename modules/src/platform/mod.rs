//! What differs between operating systems: accounts, packages and init systems.

pub(crate) mod accounts;
pub(crate) mod init;
pub(crate) mod packages;
