//! A model of the part of a host's file system that has been looked at.
//!
//! Entries stand under their resolved paths and links are followed here as the kernel would, so
//! two names for one file see each other's edits.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use push_transport::Identity;

use super::is_kernel_file;
use crate::fs::{Attributes, Digest, Edit, Kind, Operation, SET_GID_BIT, SET_ID_BITS, Stat};

/// Linux gives up on a path after this many links.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) stat: Stat,
    /// The kernel chose some of `stat`: good enough to find paths by, not to report on.
    pub(super) guessed: bool,
    /// As the host gave it. An edit ends it.
    pub(super) stamp: Option<String>,
    /// It may change again with no new stamp, as it had changed just before it was looked at.
    pub(super) is_racy: bool,
    pub(super) was_written: bool,
    pub(super) link_target: Option<PathBuf>,
    pub(super) digest: Option<Result<Digest, String>>,
    pub(super) content: Option<Result<Bytes, String>>,
    /// `None` for a name that is known to be absent.
    pub(super) children: BTreeMap<OsString, Option<Node>>,
    /// Once this is `Ok`, `children` is whole and any other name is absent.
    pub(super) listing: Option<Result<(), String>>,
}

impl Node {
    pub(super) fn new(stat: Stat) -> Self {
        Self {
            stat,
            guessed: false,
            stamp: None,
            is_racy: true,
            was_written: false,
            link_target: None,
            digest: None,
            content: None,
            children: BTreeMap::new(),
            listing: None,
        }
    }

    fn set_content(&mut self, size: u64, bytes: Option<&Bytes>) {
        self.stat.size = size;
        self.content = bytes.cloned().map(Ok);
        (self.digest, self.stamp, self.was_written) = (None, None, true);
    }

    /// A file's digest or a link's target, if that has been read.
    pub(super) fn known_content(&self) -> Option<String> {
        match (&self.link_target, &self.digest, &self.content) {
            (Some(target), ..) => Some(target.display().to_string()),
            (_, Some(Ok(digest)), _) => Some(digest.to_hex()),
            (.., Some(Ok(content))) => Some(Digest::of(content).to_hex()),
            _ => None,
        }
    }

    /// The outer `None` means that nobody has looked.
    fn child(&self, name: &OsStr) -> Option<Option<&Self>> {
        let is_whole = self.stat.kind != Kind::Folder || matches!(self.listing, Some(Ok(())));
        self.children.get(name).map(Option::as_ref).or(is_whole.then_some(None))
    }
}

/// Where a path leads.
pub(super) struct Resolved<'t> {
    pub(super) path: PathBuf,
    pub(super) node: Option<&'t Node>,
}

/// What stopped a path from being resolved.
pub(super) enum Gap {
    /// Where the path leads if the part not yet looked at has no links.
    Unseen(PathBuf),
    LinkTarget(PathBuf),
}

#[derive(Default)]
pub(super) struct FileTree {
    root: Option<Node>,
    inodes: HashSet<(u64, u64)>,
    /// A hard link or bind mount shows one inode at two paths, so an edit's reach is not known.
    aliased: bool,
}

impl FileTree {
    pub(super) fn resolve(&self, path: &Path, follow_last: bool) -> Result<Resolved<'_>, Gap> {
        self.resolve_visiting(path, follow_last, |_, _| ())
    }

    /// `visit` is shown each entry on the way, and the first that is missing.
    pub(super) fn resolve_visiting(
        &self,
        path: &Path,
        follow_last: bool,
        mut visit: impl FnMut(&Path, Option<&Node>),
    ) -> Result<Resolved<'_>, Gap> {
        let mut at = PathBuf::from("/");
        let mut ahead: Vec<Component> = path.components().rev().collect();
        let Some(root) = &self.root else {
            return Err(Gap::Unseen(join_lexically(at, ahead)));
        };
        let mut trail = vec![root];
        let mut links = 0;
        while let Some(component) = ahead.pop() {
            let name = match component {
                Component::Normal(name) => name,
                Component::RootDir => {
                    (at, trail) = (PathBuf::from("/"), vec![root]);
                    continue;
                }
                Component::ParentDir if at.pop() => {
                    trail.pop();
                    continue;
                }
                _ => continue,
            };
            at.push(name);
            let node = match trail.last().and_then(|folder| folder.child(name)) {
                Some(Some(node)) if links <= MOST_LINKS => node,
                Some(found) => {
                    visit(&at, found);
                    return Ok(Resolved { path: join_lexically(at, ahead), node: None });
                }
                None => {
                    let certain = ahead.iter().rposition(|next| *next == Component::ParentDir);
                    let ahead = ahead.split_off(certain.map_or(0, |index| index + 1));
                    return Err(Gap::Unseen(join_lexically(at, ahead)));
                }
            };
            visit(&at, Some(node));
            if node.stat.kind == Kind::Link && (follow_last || !ahead.is_empty()) {
                let target = node.link_target.as_ref();
                ahead.extend(target.ok_or_else(|| Gap::LinkTarget(at.clone()))?.components().rev());
                at.pop();
                links += 1;
            } else {
                trail.push(node);
            }
        }
        Ok(Resolved { path: at, node: trail.pop() })
    }

    /// The node at a resolved path.
    pub(super) fn node_mut(&mut self, path: &Path) -> Option<&mut Node> {
        let mut names = path.iter().skip(1);
        names.try_fold(self.root.as_mut()?, |node, name| node.children.get_mut(name)?.as_mut())
    }

    /// Records what the host showed at `path`. It is dropped unless the parent is a known folder,
    /// for then a link may lie on the way.
    pub(super) fn learn(&mut self, path: &Path, seen: Option<Node>) {
        if let (Some(known), Some(node)) = (self.node_mut(path), &seen)
            && known.stat.kind == node.stat.kind
        {
            (known.stat, known.guessed) = (node.stat, false);
            known.is_racy |= known.stamp != node.stamp;
            known.stamp.clone_from(&node.stamp);
            return;
        }
        let inode = seen.as_ref().and_then(|node| Some((node.stat.device, node.stat.inode?)));
        if self.place(path, seen).is_some() {
            self.aliased |= inode.is_some_and(|inode| !self.inodes.insert(inode));
        }
    }

    /// Gives what stood there before.
    fn place(&mut self, path: &Path, node: Option<Node>) -> Option<Option<Node>> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Some(std::mem::replace(&mut self.root, node));
        };
        let parent = self.node_mut(parent).filter(|node| node.stat.kind == Kind::Folder)?;
        Some(parent.children.insert(name.to_owned(), node).flatten())
    }

    /// Makes the model show what the host will once `edit` has succeeded.
    pub(super) fn apply(&mut self, edit: &Edit, editor: &Identity) {
        if self.aliased || self.predict(edit, editor).is_none() {
            *self = Self::default();
        }
    }

    fn predict(&mut self, Edit { path, operation, .. }: &Edit, editor: &Identity) -> Option<()> {
        let parent = self.node_mut(path.parent().unwrap_or(path))?.stat;
        let new = |kind, mode, size| {
            let (uid, gid) = (editor.uid, parent.group_of_new(editor));
            Node::new(Stat {
                kind,
                uid,
                gid,
                mode,
                size,
                device: parent.device,
                inode: None,
                is_hard_linked: false,
            })
        };
        let node = match operation {
            Operation::MakeFolder { mode } => {
                let inherited = 0o777 & !editor.umask | parent.mode & SET_GID_BIT;
                let folder = new(Kind::Folder, mode.unwrap_or(inherited), 0);
                Some(Node { guessed: true, listing: Some(Ok(())), ..folder })
            }
            Operation::Link { target } => {
                let link = new(Kind::Link, 0o777, target.as_os_str().len() as u64);
                Some(Node { guessed: true, link_target: Some(target.clone()), ..link })
            }
            Operation::Write { content, access, attributes, .. } => {
                let mut file = new(Kind::File, access.mode, content.size());
                (file.stat.uid, file.stat.gid) = (access.uid, access.gid);
                file.set_content(content.size(), content.bytes());
                file.guessed = match attributes {
                    Attributes::NewWithDefaultMode => true,
                    _ => editor.uid != 0 && access.mode & SET_ID_BITS != 0,
                };
                Some(file)
            }
            Operation::Remove | Operation::RemoveFolder => None,
            Operation::Own { uid, gid } => {
                let node = self.node_mut(path)?;
                node.stat.uid = uid.unwrap_or(node.stat.uid);
                node.stat.gid = gid.unwrap_or(node.stat.gid);
                node.stamp = None;
                node.guessed |= node.stat.mode & SET_ID_BITS != 0;
                return Some(());
            }
            Operation::Mode { mode } => {
                let node = self.node_mut(path)?;
                (node.stat.mode, node.stamp) = (*mode, None);
                return Some(());
            }
            Operation::Overwrite { content } if !is_kernel_file(path) => {
                self.node_mut(path)?.set_content(content.size(), content.bytes());
                return Some(());
            }
            Operation::Append { content, .. } if !is_kernel_file(path) => {
                self.node_mut(path)?.set_content(content.len() as u64, Some(content));
                return Some(());
            }
            Operation::MoveFrom { .. }
            | Operation::CopyFrom { .. }
            | Operation::Overwrite { .. }
            | Operation::Append { .. } => {
                return None;
            }
        };
        self.place(path, node).map(drop)
    }
}

fn join_lexically(mut path: PathBuf, ahead: Vec<Component>) -> PathBuf {
    for component in ahead.into_iter().rev() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => drop(path.pop()),
            _ => {}
        }
    }
    path
}
