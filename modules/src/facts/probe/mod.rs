//! One request for what many states want to know about files, and the reading of its reply.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use push_transport::{Library, Reply, Script};

use super::Aspect;
use super::tree::{FileTree, Gap, Node, Resolved};
use crate::fs::Kind;
use crate::result::Error;

mod digests;
mod stats;

static PROBE: Library = Library::new("probe", include_str!("probe.sh"));

/// Well below any system's limit on a command line, even for the longest paths.
const PATHS_PER_PROCESS: usize = 400;
/// The largest file that a state can edit or use as a template.
const LARGEST_CONTENT: usize = 32 << 20;
/// The folder of `stat`'s own process, whose time is the host's present.
const CLOCK: &str = "/proc/self/";
/// Longer than a tick of any file system's clock.
const RACY_FOR: SignedDuration = SignedDuration::from_millis(2100);

pub(super) struct FileProbe {
    format: stats::Format,
    /// In this order, parents come before their children.
    entries: BTreeSet<PathBuf>,
    details: BTreeMap<Aspect, BTreeSet<PathBuf>>,
}

enum Question<'s> {
    Stats(Vec<&'s Path>),
    Digests(Vec<&'s Path>),
    LinkTarget(&'s Path),
    Content(&'s Path),
    Listing(&'s Path),
}

impl FileProbe {
    pub(super) fn new() -> Self {
        Self { format: stats::Format::new(), entries: BTreeSet::new(), details: BTreeMap::new() }
    }

    /// Asks for what `known` lacks of this aspect of `path`.
    pub(super) fn include(&mut self, known: &FileTree, aspect: Aspect, path: &Path) {
        let (aspect, path) = match known.resolve(path, aspect.follows_links()) {
            Ok(Resolved { node: None, .. }) => return,
            Ok(Resolved { path, node: Some(node) }) => {
                if node.guessed {
                    self.entries.insert(path.clone());
                }
                if !lacks(node, aspect) {
                    return;
                }
                (aspect, path)
            }
            Err(Gap::LinkTarget(link)) => (Aspect::LinkTarget, link),
            Err(Gap::Unseen(path)) => {
                for ancestor in path.ancestors() {
                    if known.resolve(ancestor, false).is_ok()
                        || !self.entries.insert(ancestor.into())
                    {
                        break;
                    }
                }
                (aspect, path)
            }
        };
        self.details.entry(aspect).or_default().insert(path);
    }

    fn questions(&self) -> Vec<Question<'_>> {
        fn groups<'s>(paths: impl Iterator<Item = &'s PathBuf>) -> Vec<Vec<&'s Path>> {
            let paths: Vec<&Path> = paths.map(PathBuf::as_path).collect();
            paths.chunks(PATHS_PER_PROCESS).map(Vec::from).collect()
        }
        let paths = |aspect| self.details.get(&aspect).into_iter().flatten();
        (groups(self.entries.iter()).into_iter().map(Question::Stats))
            .chain(paths(Aspect::Listing).map(|path| Question::Listing(path)))
            .chain(paths(Aspect::LinkTarget).map(|path| Question::LinkTarget(path)))
            .chain(groups(paths(Aspect::Digest)).into_iter().map(Question::Digests))
            .chain(paths(Aspect::Content).map(|path| Question::Content(path)))
            .collect()
    }

    pub(super) fn scripts(&self) -> Vec<Script> {
        let call = |function| Script::call(&PROBE, function);
        let script = |question| match question {
            // The root is always there, so a `stat` that does not work cannot pass for absence.
            Question::Stats(paths) => call("stat_paths")
                .arg(self.format.text())
                .args(["/", CLOCK])
                .args(paths.into_iter().map(bytes)),
            Question::Listing(path) => call("list_folder").arg(self.format.text()).arg(bytes(path)),
            Question::LinkTarget(path) => Script::program("readlink").arg("--").arg(bytes(path)),
            Question::Digests(paths) => call("digest_files").args(paths.into_iter().map(bytes)),
            Question::Content(path) => {
                call("read_file").arg((LARGEST_CONTENT + 1).to_string()).arg(bytes(path))
            }
        };
        self.questions().into_iter().map(script).collect()
    }

    pub(super) fn absorb(&self, replies: Vec<Reply>, tree: &mut FileTree) -> Result<(), Error> {
        for (question, reply) in self.questions().into_iter().zip(replies) {
            match question {
                Question::Stats(paths) => self.absorb_stats(&paths, &reply, tree)?,
                Question::Listing(path) => self.absorb_listing(path, &reply, tree),
                Question::LinkTarget(path) => absorb_link_target(path, &reply, tree),
                Question::Digests(paths) => {
                    for (path, digest) in digests::parse(&paths, &reply) {
                        if let Some(node) = tree.node_mut(path) {
                            node.digest = Some(digest);
                        }
                    }
                }
                Question::Content(path) => absorb_content(path, reply, tree),
            }
        }
        Ok(())
    }

    fn absorb_stats(
        &self,
        paths: &[&Path],
        reply: &Reply,
        tree: &mut FileTree,
    ) -> Result<(), Error> {
        let mut records = self.format.parse(&reply.output).peekable();
        if records.next().is_none_or(|root| root.path != Path::new("/")) {
            return Err(Error::failed("the host has no `stat` that takes `-c FORMAT`"));
        }
        let clock = records.next_if(|record| record.path == Path::new(CLOCK));
        let now = clock.and_then(|record| record.changed());
        for path in paths {
            let mut record = records.next_if(|record| record.path == *path);
            if let Some(record) = &mut record {
                let age = record.changed().zip(now).map(|(then, now)| now.duration_since(then));
                record.node.is_racy = age.is_none_or(|age| age < RACY_FOR);
            }
            tree.learn(path, record.map(|record| record.node));
        }
        Ok(())
    }

    fn absorb_listing(&self, folder: &Path, reply: &Reply, tree: &mut FileTree) {
        let Some(node) = tree.node_mut(folder).filter(|node| node.stat.kind == Kind::Folder) else {
            return;
        };
        if !reply.succeeded() {
            let reason = self.format.other_lines(&reply.output);
            node.listing = Some(Err(format!("cannot list {}: {reason}", folder.display())));
            return;
        }
        let mut listed = BTreeSet::from([folder]);
        for record in self.format.parse(&reply.output) {
            listed.insert(record.path);
            tree.learn(record.path, Some(record.node));
        }
        for path in &listed {
            if let Some(node) = tree.node_mut(path) {
                node.children.retain(|name, _| listed.contains(path.join(name).as_path()));
                node.listing = Some(Ok(()));
            }
        }
    }
}

fn lacks(node: &Node, aspect: Aspect) -> bool {
    let has_content = matches!(node.content, Some(Ok(_)));
    match (aspect, node.stat.kind) {
        (Aspect::LinkTarget, Kind::Link) => node.link_target.is_none(),
        (Aspect::Digest, Kind::File) => node.digest.is_none() && !has_content,
        (Aspect::Content, Kind::File) => node.content.is_none(),
        (Aspect::Listing, Kind::Folder) => {
            node.listing.is_none() || node.children.values().flatten().any(|c| lacks(c, aspect))
        }
        _ => false,
    }
}

fn absorb_link_target(link: &Path, reply: &Reply, tree: &mut FileTree) {
    match (tree.node_mut(link), reply.output.strip_suffix(b"\n")) {
        (Some(node), Some(target)) if reply.succeeded() => {
            node.link_target = Some(OsStr::from_bytes(target).into());
        }
        // Such as a link in /proc that is not ours to read: it cannot be followed either.
        (Some(node), _) if node.stat.kind == Kind::Link => node.stat.kind = Kind::Special,
        _ => {}
    }
}

fn absorb_content(path: &Path, reply: Reply, tree: &mut FileTree) {
    let Some(node) = tree.node_mut(path) else {
        return;
    };
    node.content = Some(if !reply.succeeded() {
        Err(format!("cannot read {}: {}", path.display(), reply.text().trim()))
    } else if reply.output.len() > LARGEST_CONTENT {
        Err(format!("{} is over the limit of {} MiB", path.display(), LARGEST_CONTENT >> 20))
    } else {
        Ok(reply.output.into())
    });
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
