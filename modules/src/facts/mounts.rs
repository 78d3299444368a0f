//! The files that cannot be replaced by a rename.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::{Reply, Script};

use super::{Fact, Facts, PlanError, is_kernel_file};

/// The paths that something is mounted on, as the kernel spells them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct MountPoints;

impl Fact for MountPoints {
    type Value = HashSet<Vec<u8>>;

    fn scripts(_: &[Self]) -> Vec<Script> {
        vec![Script::program("cat").arg("/proc/self/mounts")]
    }

    /// A host without `/proc` is taken to have no mounted files.
    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
        let points = (replies.iter().filter(|reply| reply.succeeded()))
            .flat_map(|reply| reply.output.split(|byte| *byte == b'\n'))
            .filter_map(|line| line.split(|byte| *byte == b' ').nth(1));
        Ok(vec![points.map(Vec::from).collect()])
    }

    fn depends_on(_: &Path) -> bool {
        false
    }
}

impl Facts {
    /// Whether the file at this resolved path is mounted there, or is one of the kernel's own.
    pub(crate) fn is_pinned(&self, entry: &Path) -> Result<bool, PlanError> {
        let spell = |&byte: &u8| match byte {
            b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
            _ => vec![byte],
        };
        let spelling: Vec<u8> = entry.as_os_str().as_bytes().iter().flat_map(spell).collect();
        Ok(is_kernel_file(entry) || self.get(&MountPoints)?.contains(&spelling))
    }
}
