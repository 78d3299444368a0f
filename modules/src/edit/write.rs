//! Deciding what it takes for a file to hold some content.

use std::path::Path;

use push_value::{Map, map};

use super::diff::{LARGEST_DIFFED, unified_diff};
use super::{Access, Draft, Operation, Permissions};
use crate::content::Content;
use crate::facts::{Aspect, Kind, Needs, Stat, Stop};

/// What stands for the diff of a file that was not there.
pub(crate) const NEW_FILE: &str = "New file";

#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub(crate) permissions: Permissions,
    /// The permissions for missing parents; without them those are not made.
    pub(crate) makedirs: Option<Permissions>,
    /// For a new file without a mode. By default the login's own.
    pub(crate) umask: Option<u32>,
    pub(crate) hide_diff: bool,
    pub(crate) in_place: bool,
    /// Show a new file's lines as a diff.
    pub(crate) diffs_new: bool,
    /// Keep a file that is replaced in the host's cache, under its path plus this.
    pub(crate) backup: Option<String>,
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

impl Needs {
    /// What [`Draft::write`] will ask about `name`. A large file is digested only if its size fits.
    pub(crate) fn write(&mut self, name: impl AsRef<Path>, content: Option<&Content>) {
        let is_large = content.is_some_and(|content| content.size() > LARGEST_DIFFED);
        self.file(if is_large { Aspect::Stat } else { Aspect::Digest }, name);
    }
}

impl Draft<'_> {
    /// Makes `entry` a file that holds `content`, and gives the changes. A file that is replaced
    /// keeps the owner and mode that `options` leave open.
    pub(crate) fn write(
        &mut self,
        entry: &Path,
        content: Content,
        options: &WriteOptions,
    ) -> Result<Map, Stop> {
        let old = match self.facts.entry_kind(entry)?.filter(|_| !self.is_removed(entry)) {
            Some(Kind::File) => self.facts.entry(entry)?,
            Some(Kind::Link) => {
                self.remove(entry);
                None
            }
            Some(Kind::Folder | Kind::Special) => {
                return Err(Stop::failed(format!("{} exists and is not a file", entry.display())));
            }
            None => None,
        };
        let mut changes = map! { "diff" => NEW_FILE };
        if let Some(old) = old {
            if self.holds(entry, &old, &content)? {
                return self.correct(entry, &options.permissions);
            }
            let (diff, is_pinned) =
                Stop::both(self.diff(entry, &old, &content, options), self.facts.is_pinned(entry))?;
            changes.set("diff", diff);
            if let Some(suffix) = &options.backup {
                self.back_up(entry, old, suffix)?;
            }
            if options.in_place || is_pinned {
                self.push(entry, Operation::Overwrite { content });
                changes.extend(self.correct(entry, &options.permissions)?);
                return Ok(changes);
            }
            if old.is_hard_linked {
                let path = entry.display();
                self.warn(format!("The other hard links of {path} keep the old content; `in_place: True` would update them too"));
            }
        } else if options.diffs_new && !options.hide_diff && content.size() <= LARGEST_DIFFED {
            changes.set("diff", unified_diff(b"", &self.facts.bytes_of(&content)?));
        }

        let folder = self.parent(entry, options.makedirs.as_ref())?;
        let identity = self.facts.host().identity();
        let before = old.unwrap_or(Stat {
            kind: Kind::File,
            uid: identity.uid,
            gid: folder.new_gid,
            mode: 0o666 & !options.umask.unwrap_or(identity.umask),
            size: 0,
            device: folder.device,
            is_hard_linked: false,
        });
        let wanted = &options.permissions;
        changes.extend(wanted.differences(&before));
        if let (None, Some(mode)) = (old, wanted.mode) {
            changes.set("mode", format!("{mode:04o}"));
        }
        let access = Access {
            uid: wanted.uid.unwrap_or(before.uid),
            gid: wanted.gid.unwrap_or(before.gid),
            mode: wanted.mode.unwrap_or(before.mode),
        };
        self.push(entry, Operation::Write { content, access, folder });
        Ok(changes)
    }

    fn back_up(&mut self, entry: &Path, old: Stat, suffix: &str) -> Result<(), Stop> {
        let mut copy = self.facts.host().cache_folder().join("file_backup").into_os_string();
        copy.extend([entry.as_os_str(), suffix.as_ref()]);
        let content = Content::OnHost { path: entry.to_owned(), size: old.size };
        let options = WriteOptions { permissions: old.into(), ..WriteOptions::for_cache() };
        self.write(&self.facts.real_path(copy.as_ref())?, content, &options).map(drop)
    }

    fn holds(&self, entry: &Path, file: &Stat, content: &Content) -> Result<bool, Stop> {
        if file.size != content.size() {
            return Ok(false);
        }
        // Both are asked for at once, so that the two sides work at the same time.
        let (old, new) = Stop::both(self.facts.digest(entry), self.facts.digest_of(content))?;
        Ok(old == new)
    }

    fn diff(
        &self,
        entry: &Path,
        old: &Stat,
        content: &Content,
        options: &WriteOptions,
    ) -> Result<String, Stop> {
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
        Ok(match (self.facts.content(entry)?, new) {
            (Some(old), Some(new)) => unified_diff(&old, &new),
            _ => too_large(),
        })
    }
}
