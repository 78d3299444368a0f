//! Reading the model of the host's files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::tree::{Gap, Node, Resolved};
use super::{Aspect, Facts, Need, PlanError};
use crate::fs::{Digest, Kind, Stat, Text};

/// Splits `~user/rest`. The user is empty for `~/rest`.
pub(super) fn split_home(name: &str) -> Option<(&str, &str)> {
    let name = name.strip_prefix('~')?;
    Some(name.split_once('/').unwrap_or((name, "")))
}

impl Facts {
    /// `None` if `path` does not lead to a regular file. It needs `Aspect::Content`.
    pub(crate) fn text(&self, path: &Path) -> Result<Option<Text>, PlanError> {
        Ok(self.content(path)?.map(|bytes| Text::decode(&bytes)))
    }

    /// A path as a user wrote it, with `~` expanded.
    pub(crate) fn absolute(&self, name: &str) -> Result<PathBuf, PlanError> {
        let home = match split_home(name) {
            Some(("", rest)) => Some(Path::new(&self.host.identity().home).join(rest)),
            Some((user, rest)) => self.user(user)?.map(|user| user.home.join(rest)),
            None => None,
        };
        let path = home.unwrap_or_else(|| name.into());
        if !path.is_absolute() || name.contains('\0') {
            return Err(PlanError::failed(format!("{name:?} is not an absolute path")));
        }
        Ok(path.components().collect())
    }

    /// Where `path` leads, whether or not anything is there.
    pub(crate) fn real_path(&self, path: &Path) -> Result<PathBuf, PlanError> {
        Ok(self.locate(Aspect::Stat, path)?.path)
    }

    /// Like [`Self::real_path`], but a link in the last place is not followed.
    pub(crate) fn entry_path(&self, path: &Path) -> Result<PathBuf, PlanError> {
        Ok(self.locate(Aspect::Entry, path)?.path)
    }

    /// What `path` leads to.
    pub(crate) fn stat(&self, path: &Path) -> Result<Option<Stat>, PlanError> {
        self.exact(Aspect::Stat, path)
    }

    /// The entry at `path` itself, which may be a link.
    pub(crate) fn entry(&self, path: &Path) -> Result<Option<Stat>, PlanError> {
        self.exact(Aspect::Entry, path)
    }

    /// Like [`Self::stat`], but content with the likely owner and mode of something just made.
    pub(crate) fn likely_stat(&self, path: &Path) -> Result<Option<Stat>, PlanError> {
        Ok(self.locate(Aspect::Stat, path)?.node.map(|node| node.stat))
    }

    /// Like [`Self::entry`], and as content as [`Self::likely_stat`].
    pub(crate) fn likely_entry(&self, path: &Path) -> Result<Option<Stat>, PlanError> {
        Ok(self.locate(Aspect::Entry, path)?.node.map(|node| node.stat))
    }

    pub(crate) fn kind(&self, path: &Path) -> Result<Option<Kind>, PlanError> {
        Ok(self.likely_stat(path)?.map(|stat| stat.kind))
    }

    pub(crate) fn entry_kind(&self, path: &Path) -> Result<Option<Kind>, PlanError> {
        Ok(self.likely_entry(path)?.map(|stat| stat.kind))
    }

    /// Whether it is known that `path` leads to nothing.
    pub fn lacks(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(None))
    }

    pub(crate) fn is_file(&self, path: &Path) -> Result<bool, PlanError> {
        Ok(self.kind(path)? == Some(Kind::File))
    }

    pub(crate) fn is_folder(&self, path: &Path) -> Result<bool, PlanError> {
        Ok(self.kind(path)? == Some(Kind::Folder))
    }

    /// `None` if `path` is not a link.
    pub(crate) fn link_target(&self, path: &Path) -> Result<Option<&Path>, PlanError> {
        let Resolved { path, node } = self.locate(Aspect::Entry, path)?;
        let link = node.filter(|node| node.stat.kind == Kind::Link);
        let unread = || Need::File(Aspect::LinkTarget, path).into();
        link.map(|link| link.link_target.as_deref().ok_or_else(unread)).transpose()
    }

    pub(crate) fn digest(&self, path: &Path) -> Result<Digest, PlanError> {
        let Resolved { path, node } = self.locate(Aspect::Digest, path)?;
        let Some(file) = node.filter(|node| node.stat.kind == Kind::File) else {
            return Err(PlanError::failed(format!("{} is not a file", path.display())));
        };
        match (&file.digest, &file.content) {
            (Some(digest), _) => digest.clone().map_err(PlanError::Failed),
            (None, Some(Ok(content))) => Ok(Digest::of(content)),
            (None, _) => Err(Need::File(Aspect::Digest, path).into()),
        }
    }

    /// `None` if `path` does not lead to a regular file.
    pub(crate) fn content(&self, path: &Path) -> Result<Option<Bytes>, PlanError> {
        let Resolved { path, node } = self.locate(Aspect::Content, path)?;
        match node.filter(|node| node.stat.kind == Kind::File).map(|file| &file.content) {
            None => Ok(None),
            Some(Some(content)) => content.clone().map(Some).map_err(PlanError::Failed),
            Some(None) => Err(Need::File(Aspect::Content, path).into()),
        }
    }

    /// Everything below a folder, parents first, by paths relative to it. Links are not followed.
    pub(crate) fn descendants(&self, folder: &Path) -> Result<Vec<(PathBuf, Kind)>, PlanError> {
        let Resolved { path, node } = self.locate(Aspect::Listing, folder)?;
        let mut found = Vec::new();
        let mut unvisited: Vec<(PathBuf, &Node)> =
            node.map(|n| (PathBuf::new(), n)).into_iter().collect();
        while let Some((relative, node)) = unvisited.pop() {
            if node.stat.kind == Kind::Folder {
                let unlisted = || Need::File(Aspect::Listing, path.clone());
                node.listing.clone().ok_or_else(unlisted)?.map_err(PlanError::Failed)?;
            }
            let children = node.children.iter().rev();
            unvisited
                .extend(children.filter_map(|(name, c)| Some((relative.join(name), c.as_ref()?))));
            if !relative.as_os_str().is_empty() {
                found.push((relative, node.stat.kind));
            }
        }
        self.host.observe_secret(|| {
            (format!("the list of all in {}", path.display()), format!("{found:?}"))
        });
        Ok(found)
    }

    /// Whether the way to where `path` leads passes through what is at the resolved `entry`, by
    /// any link or mount. If so, replacing `entry` takes it away from `path`.
    pub(crate) fn leads_through(&self, path: &Path, entry: &Path) -> Result<bool, PlanError> {
        let Some(wanted) = self.entry(entry)? else {
            return Ok(false);
        };
        let (mut ways, mut seen) = (vec![path.to_owned()], HashSet::new());
        while let Some(way) = ways.pop() {
            for step in way.ancestors() {
                let step = self.entry_path(step)?;
                if step == entry || self.entry(&step)?.is_some_and(|stat| stat.is_same(&wanted)) {
                    return Ok(true);
                }
                if let Some(target) = self.link_target(&step)?
                    && seen.insert(step.clone())
                {
                    ways.push(step.with_file_name(target));
                }
            }
        }
        Ok(false)
    }

    fn exact(&self, aspect: Aspect, path: &Path) -> Result<Option<Stat>, PlanError> {
        match self.locate(aspect, path)? {
            Resolved { path, node: Some(Node { guessed: true, .. }) } => {
                Err(Need::File(Aspect::Entry, path).into())
            }
            Resolved { node, .. } => Ok(node.map(|node| node.stat)),
        }
    }

    fn locate(&self, aspect: Aspect, path: &Path) -> Result<Resolved<'_>, PlanError> {
        self.log.note_path(aspect, path);
        self.rechecks.iter().for_each(|rechecks| rechecks.note_path(aspect, path));
        let end = self.files.resolve(path, aspect.follows_links()).map_err(|gap| match gap {
            Gap::Unseen(_) => Need::File(aspect, path.to_owned()),
            Gap::LinkTarget(link) => Need::File(Aspect::LinkTarget, link),
        })?;
        if self.host.is_capturing() {
            self.observe(aspect, path, &end);
        }
        Ok(end)
    }

    fn observe(&self, aspect: Aspect, asked: &Path, Resolved { path, node }: &Resolved) {
        let (host, name) = (&self.host, path.display());
        if aspect.follows_links() {
            host.observe(|| (format!("the way to {}", asked.display()), name.to_string()));
        }
        let describe = |Stat { kind, uid, gid, mode, .. }: Stat| {
            format!("{kind:?} {uid}:{gid} {mode:04o}").to_lowercase()
        };
        host.observe(|| (name.to_string(), node.map_or("absent".into(), |it| describe(it.stat))));
        if let Some(content) = node.and_then(Node::known_content) {
            host.observe_secret(|| (format!("the content of {name}"), content));
        }
    }
}
