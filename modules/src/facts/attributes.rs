//! ACLs, extended attributes and capabilities: what a file would lose by being replaced.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::{Library, Reply, Script};

use super::mounts::MountPoints;
use super::{Fact, Facts, Needs, PlanError, Recheck};
use crate::fs::{Kind, Stat};

static ATTRIBUTES: Library = Library::new("attributes", include_str!("attributes.sh"));

const EXECUTABLE: u32 = 0o111;

/// How a file that gets new content can keep its ACL and extended attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preservation {
    /// The host can copy them to a new file.
    Copy,
    /// The file has none.
    Needless,
    /// The host can neither copy nor list them, so they survive only with the inode.
    InPlace,
    /// The same, but the file is running, has other names or may not be written to.
    Impossible,
}

/// A question whose answer no edit of another file changes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Probe(Script);

impl Fact for Probe {
    type Value = Reply;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        batch.iter().map(|probe| probe.0.clone()).collect()
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Reply>, String> {
        Ok(replies.to_vec())
    }

    fn depends_on(_: &Path) -> bool {
        false
    }

    /// Where the host can no longer copy attributes, the edit fails before it writes.
    fn recheck(&self, reply: &Reply) -> Option<Recheck> {
        Some(match *self == copy_probe() && reply.succeeded() {
            true => Recheck::Needless,
            false => Recheck::Script(self.0.expecting(reply)),
        })
    }
}

fn copy_probe() -> Probe {
    Probe(Script::call(&ATTRIBUTES, "can_copy_attributes"))
}

impl Needs {
    /// What it takes to replace any file that is there.
    pub(crate) fn for_replacing(&mut self) {
        self.fact(copy_probe());
        self.fact(MountPoints);
    }
}

impl Facts {
    pub(crate) fn can_copy_attributes(&self) -> Result<bool, PlanError> {
        Ok(self.get(&copy_probe())?.succeeded())
    }

    /// For the file at this resolved path.
    pub(crate) fn preservation(
        &self,
        entry: &Path,
        stat: &Stat,
    ) -> Result<Preservation, PlanError> {
        if self.can_copy_attributes()? {
            return Ok(Preservation::Copy);
        }
        let (is_plain, is_writable) = PlanError::both(
            self.probe("has_no_attributes", entry),
            self.probe("can_overwrite", entry),
        )?;
        Ok(if is_plain.succeeded() {
            Preservation::Needless
        } else if is_writable.succeeded() && !stat.is_hard_linked {
            Preservation::InPlace
        } else {
            Preservation::Impossible
        })
    }

    /// The capabilities of the program at this resolved path, as `getcap` spells them.
    pub(crate) fn capabilities(
        &self,
        entry: &Path,
        stat: &Stat,
    ) -> Result<Option<String>, PlanError> {
        if stat.kind != Kind::File || stat.mode & EXECUTABLE == 0 || self.was_written(entry) {
            return Ok(None);
        }
        let found = self.probe("list_capabilities", entry)?.text();
        Ok(Some(found.trim().to_owned()).filter(|found| !found.is_empty()))
    }

    /// The mode for a copy of this file that has no ACL. With one, the group's bits are its mask.
    pub(crate) fn mode_without_acl(&self, entry: &Path, mode: u32) -> Result<u32, PlanError> {
        let (group, others) = (mode >> 3 & 0o7, mode & 0o7);
        if group & !others == 0 {
            return Ok(mode);
        }
        let rights = self.probe("group_rights", entry)?.text();
        let lacked = [('r', 0o40), ('w', 0o20), ('x', 0o10)].into_iter();
        Ok(lacked
            .filter(|(right, _)| !rights.contains(*right))
            .fold(mode, |mode, (_, bit)| mode & !bit))
    }

    fn probe(&self, function: &'static str, entry: &Path) -> Result<&Reply, PlanError> {
        self.get(&Probe(Script::call(&ATTRIBUTES, function).arg(entry.as_os_str().as_bytes())))
    }
}
