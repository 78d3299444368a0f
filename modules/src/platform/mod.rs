//! The host's own tools, each behind facts to read and ops to apply.

pub(crate) mod accounts;
pub(crate) mod crontab;
pub(crate) mod exec;
pub(crate) mod init;
pub(crate) mod packages;
