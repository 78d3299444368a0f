//! Paths as scripts take them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// How many paths are given to one process, which keeps its arguments within the kernel's limit.
pub(crate) const PATHS_PER_PROCESS: usize = 400;

/// A name for something that push keeps in a folder for a moment.
pub(crate) fn temporary_name() -> String {
    format!(".push-{:016x}", rand::random::<u64>())
}

pub(crate) fn is_temporary(path: &Path) -> bool {
    path.iter().any(|name| name.as_bytes().starts_with(b".push-"))
}

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
