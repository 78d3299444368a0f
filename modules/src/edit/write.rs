//! Deciding what it takes for a file to hold some content.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use push_value::{Map, map};

use super::diff::{LARGEST_DIFFED, is_private, unified_diff};
use super::draft::ended_capabilities;
use super::editor::is_short_text;
use super::{Draft, Permissions};
use crate::facts::{Aspect, Needs, PlanError, Preservation};
use crate::fs::{
    Access, Attributes, Check, Condition, Content, Digest, Kind, Operation, SET_ID_BITS, Stat,
};
use crate::host::Host;

/// What stands for the diff of a file that was not there.
pub(crate) const NEW_FILE: &str = "New file";

const OWNER_WRITES: u32 = 0o200;

#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub(crate) permissions: Permissions,
    /// The permissions for missing parents; without them those are not made.
    pub(crate) makedirs: Option<Permissions>,
    /// For a new file without a mode. By default that is up to its folder and the login's umask.
    pub(crate) umask: Option<u32>,
    pub(crate) hide_diff: bool,
    pub(crate) in_place: bool,
    /// Show a new file's lines as a diff.
    pub(crate) diffs_new: bool,
    /// Report the mode of a new file even if none was given, as Salt does for one with a `source`.
    pub(crate) reports_mode: bool,
    /// Keep a file that is replaced in the host's cache, under its path plus this.
    pub(crate) backup: Option<String>,
    /// Take the ACL and extended attributes of this file, not those of the one that is replaced.
    pub(crate) attributes_of: Option<PathBuf>,
    /// What is appended does not depend on other lines that the file has gained meanwhile.
    pub(crate) tolerates_growth: bool,
}

impl WriteOptions {
    /// For a file of push's own in the host's cache.
    pub(crate) fn for_cache() -> Self {
        Self {
            permissions: Permissions::default().with_mode(Some(0o600)),
            makedirs: Some(Permissions::default().with_mode(Some(0o700))),
            hide_diff: true,
            ..Self::default()
        }
    }
}

/// Where the host keeps an old version of the file at `entry`.
pub(crate) fn backup_path(host: &Host, entry: &Path, suffix: &str) -> PathBuf {
    let mut copy = host.cache_folder().join("file_backup").into_os_string();
    copy.extend([entry.as_os_str(), suffix.as_ref()]);
    copy.into()
}

/// For a backup that is made now.
pub(crate) fn backup_suffix() -> String {
    jiff::Timestamp::now().strftime("_%Y-%m-%dT%H:%M:%S%.6fZ").to_string()
}

/// What [`Draft::write`] will ask about `name`. A large file is digested only if its size fits.
pub(crate) fn write_needs(needs: &mut Needs, name: impl AsRef<Path>, content: Option<&Content>) {
    let is_large = content.is_some_and(|content| content.size() > LARGEST_DIFFED);
    needs.file(if is_large { Aspect::Stat } else { Aspect::Digest }, name);
}

impl Draft<'_> {
    /// Makes `entry` a file that holds `content`, and gives the changes. A file that is replaced
    /// keeps its attributes, and the owner and mode that `options` leave open.
    pub(crate) fn write(
        &mut self,
        entry: &Path,
        content: Content,
        options: &WriteOptions,
    ) -> Result<Map, PlanError> {
        match self.facts.likely_entry(entry)?.filter(|_| !self.is_removed(entry)) {
            Some(old) if old.kind == Kind::File => self.update(entry, old, content, options, None),
            Some(Stat { kind: Kind::Folder | Kind::Special, .. }) => {
                Err(PlanError::failed(format!("{} exists and is not a file", entry.display())))
            }
            _ => {
                let mut changes = map! { "diff" => NEW_FILE };
                if options.diffs_new && !options.hide_diff && content.size() <= LARGEST_DIFFED {
                    let new = self.facts.bytes_of(&content)?;
                    changes.set("diff", unified_diff(self.facts.host(), b"", &new, false));
                }
                changes.extend(self.replace(entry, None, content, options, None)?);
                let lines = (!options.hide_diff).then(|| self.new_lines()).flatten();
                changes.extend(lines.map(|lines| ("diff".into(), lines.into())));
                Ok(changes)
            }
        }
    }

    /// Edits or creates the file that `path` leads to, and gives the changes. Unlike
    /// [`Self::write`] it keeps the file's hard links, and the inode if it only adds to the end.
    pub(crate) fn rewrite(
        &mut self,
        path: &Path,
        bytes: Vec<u8>,
        options: &WriteOptions,
    ) -> Result<Map, PlanError> {
        let (facts, bytes) = (self.facts, Bytes::from(bytes));
        let entry = facts.real_path(path)?;
        let old = facts.likely_entry(&entry)?.filter(|_| !self.is_removed(&entry));
        let Some(old) = old.filter(|old| old.kind == Kind::File) else {
            return self.write(&entry, Content::Bytes(bytes), options);
        };
        let uid = facts.host().identity().uid;
        let is_writable = uid == 0 || uid != old.uid || old.mode & OWNER_WRITES != 0;
        let start = facts.content(&entry)?.filter(|start| is_writable && bytes.starts_with(start));
        let options = WriteOptions {
            in_place: options.in_place || old.is_hard_linked || start.is_some(),
            ..options.clone()
        };
        let start = start.filter(|start| is_short_text(&bytes[start.len()..]));
        self.update(&entry, old, Content::Bytes(bytes), &options, start)
    }

    /// Copies the file at `entry` to `copy`, which gives nobody more rights than the original does.
    pub(crate) fn back_up(
        &mut self,
        entry: &Path,
        copy: &Path,
        content: Content,
        options: WriteOptions,
    ) -> Result<(), PlanError> {
        let (old, can_copy) =
            PlanError::both(self.facts.likely_stat(entry), self.facts.can_copy_attributes())?;
        let mut permissions = old.map(Permissions::from).unwrap_or_default();
        if !can_copy {
            // The group's bits may be the mask of an ACL that cannot be seen.
            permissions.mode = permissions.mode.map(|mode| mode & (!0o070 | (mode & 0o007) << 3));
        }
        let attributes_of = Some(entry.to_owned());
        let options = WriteOptions { permissions, attributes_of, hide_diff: true, ..options };
        self.write(copy, content, &options).map(drop)
    }

    /// `start` is the old content, if `content` only adds a short text to it.
    fn update(
        &mut self,
        entry: &Path,
        old: Stat,
        content: Content,
        options: &WriteOptions,
        start: Option<Bytes>,
    ) -> Result<Map, PlanError> {
        let facts = self.facts;
        if self.holds(entry, &old, &content)? {
            return self.correct(entry, &options.permissions);
        }
        let ((diff, capabilities), (is_pinned, _)) = PlanError::both(
            PlanError::both(
                self.diff(entry, &old, &content, options),
                facts.capabilities(entry, &old),
            ),
            PlanError::both(facts.is_pinned(entry), facts.can_copy_attributes()),
        )?;
        let mut changes = map! { "diff" => diff };
        if let Some(suffix) = &options.backup {
            let copy = backup_path(facts.host(), entry, suffix);
            let content = Content::OnHost { path: entry.to_owned(), size: old.size };
            let copy = facts.real_path(&copy)?;
            self.back_up(entry, &copy, content, WriteOptions::for_cache())?;
        }
        let preservation = match &options.attributes_of {
            _ if options.in_place || is_pinned => Preservation::InPlace,
            Some(_) => Preservation::Needless,
            None => facts.preservation(entry, &old)?,
        };
        let path = entry.display();
        if preservation == Preservation::InPlace {
            changes.extend(self.overwrite(entry, old, content, options, start)?);
        } else {
            if old.is_hard_linked {
                self.warn(format!("The other hard links of {path} keep the old content; `in_place: True` would update them too"));
            }
            if preservation == Preservation::Impossible {
                self.block(format!("{path} cannot be written in place, and replacing it could drop its ACL and extended attributes; install GNU coreutils or getfattr on the host"));
            }
            // Setting the owner ends capabilities, as new content does.
            let kept = (preservation == Preservation::Copy).then_some(capabilities.is_none());
            changes.extend(self.replace(entry, Some(old), content, options, kept)?);
        }
        changes.extend(capabilities.map(ended_capabilities).unwrap_or_default());
        Ok(changes)
    }

    /// Writes a new inode, and gives the changes of owner and mode. With `kept` it gets the old
    /// one's attributes; the flag tells whether it may get all of them.
    fn replace(
        &mut self,
        entry: &Path,
        old: Option<Stat>,
        content: Content,
        options: &WriteOptions,
        kept: Option<bool>,
    ) -> Result<Map, PlanError> {
        let (facts, wanted) = (self.facts, &options.permissions);
        let folder = self.parent(entry, options.makedirs.as_ref())?;
        let identity = facts.host().identity();
        let before = old.map(Access::from).unwrap_or(Access {
            uid: identity.uid,
            gid: folder.new_gid,
            mode: 0o666 & !options.umask.unwrap_or(identity.umask),
        });
        let mut changes = wanted.differences_from(before);
        if old.is_some() {
            self.detail(entry, before, wanted)?;
        }
        if let (None, Some(mode)) =
            (old, wanted.mode.or(options.reports_mode.then_some(before.mode)))
        {
            changes.set("mode", format!("{mode:04o}"));
        }
        let access = Access {
            uid: wanted.uid.unwrap_or(before.uid),
            gid: wanted.gid.unwrap_or(before.gid),
            mode: wanted.mode.unwrap_or(before.mode),
        };
        // Only root's `cp` fails if it cannot set the owner.
        let cp_can_own =
            identity.uid == 0 || (access.uid, access.gid) == (identity.uid, identity.gid);
        let attributes = match (&options.attributes_of, kept) {
            (Some(path), _) if facts.can_copy_attributes()? => {
                let has_access = facts.likely_stat(path)?.map(Access::from) == Some(access);
                Attributes::Of { path: path.clone(), has_access: has_access && cp_can_own }
            }
            (_, Some(is_whole)) => {
                let has_access = is_whole && access == before && cp_can_own;
                Attributes::Of { path: entry.to_owned(), has_access }
            }
            _ if old.is_none() && wanted.mode.or(options.umask).is_none() => {
                Attributes::NewWithDefaultMode
            }
            _ => Attributes::New,
        };
        self.push(entry, Operation::Write { content, access, attributes, folder });
        Ok(changes)
    }

    /// Writes into the inode that is there, and gives the changes of owner and mode.
    fn overwrite(
        &mut self,
        entry: &Path,
        old: Stat,
        content: Content,
        options: &WriteOptions,
        start: Option<Bytes>,
    ) -> Result<Map, PlanError> {
        let mut checks = self.checks(entry, true);
        let operation = match (start, content) {
            (Some(start), Content::Bytes(content)) => {
                if options.tolerates_growth && start.last().is_none_or(|last| *last == b'\n') {
                    checks.retain(|check| matches!(check.condition, Condition::Kind(_)));
                    checks.push(prefix_check(entry, &start, &content[start.len()..]));
                }
                Operation::Append { content, old_size: start.len() }
            }
            (_, content) => Operation::Overwrite { content },
        };
        // The new content must not show under the old mode. But a login other than root cannot
        // write under every mode, and its write clears the set-id bits.
        let mode = options.permissions.mode.unwrap_or(old.mode);
        let is_root = self.facts.host().identity().uid == 0;
        if is_root || mode & (OWNER_WRITES | SET_ID_BITS) == OWNER_WRITES {
            let changes = self.correct(entry, &options.permissions)?;
            if !changes.is_empty() {
                checks.retain(|it| {
                    !matches!(it.condition, Condition::Stamp(_) | Condition::Access(_))
                });
            }
            self.push_checked(entry, operation, checks);
            return Ok(changes);
        }
        self.push_checked(entry, operation, checks);
        let changes = self.correct(entry, &options.permissions)?;
        if mode & SET_ID_BITS != 0 {
            self.push(entry, Operation::Mode { mode });
        }
        Ok(changes)
    }

    fn holds(&self, entry: &Path, file: &Stat, content: &Content) -> Result<bool, PlanError> {
        if file.size != content.size() {
            return Ok(false);
        }
        // Both are asked for at once, so that the two sides work at the same time.
        let (old, new) = PlanError::both(self.facts.digest(entry), self.facts.digest_of(content))?;
        Ok(old == new)
    }

    fn diff(
        &self,
        entry: &Path,
        old: &Stat,
        content: &Content,
        options: &WriteOptions,
    ) -> Result<String, PlanError> {
        let too_large =
            || format!("Replace file of {} bytes with {} bytes", old.size, content.size());
        if options.hide_diff {
            return Ok("<show_changes=False>".to_owned());
        }
        if old.size.max(content.size()) > LARGEST_DIFFED {
            return Ok(too_large());
        }
        let new = match content {
            Content::OnHost { path, .. } => self.facts.content(path)?,
            _ => content.bytes().cloned(),
        };
        let is_private = is_private(old.mode) || options.permissions.mode.is_some_and(is_private);
        Ok(match (self.facts.content(entry)?, new) {
            (Some(old), Some(new)) => unified_diff(self.facts.host(), &old, &new, is_private),
            _ => too_large(),
        })
    }
}

fn prefix_check(entry: &Path, start: &[u8], added: &[u8]) -> Check {
    let added = String::from_utf8_lossy(added);
    let lacks = added.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned);
    let (size, digest) = (start.len() as u64, Digest::of(start));
    Check::new(entry, Condition::Prefix { size, digest, lacks: lacks.collect() })
}
