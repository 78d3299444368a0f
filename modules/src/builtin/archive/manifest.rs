//! What an archive holds. The host keeps this, so that a run with nothing to do needs no archive.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::fs::Kind;

pub(super) struct Manifest {
    /// Of the archive that this describes.
    pub(super) fingerprint: String,
    pub(super) layout: Layout,
    /// Parents first, by their paths below the target.
    pub(super) members: Vec<(PathBuf, Kind)>,
    /// Folders that only lead to members, with no entry of their own in the archive. Once it is
    /// unpacked, only those of them that something else had made.
    pub(super) implied: HashSet<PathBuf>,
}

/// What Salt makes of the top of an archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// At most one folder, and no files beside it.
    Tidy,
    Loose,
    /// Every name starts with `./`, so the target itself counts as the one folder.
    Dotted,
}

const LAYOUTS: [(u8, Layout); 3] =
    [(b't', Layout::Tidy), (b'l', Layout::Loose), (b'.', Layout::Dotted)];
const KINDS: [(u8, Kind); 4] =
    [(b'f', Kind::File), (b'd', Kind::Folder), (b'l', Kind::Link), (b's', Kind::Special)];
const IMPLIED: u8 = b'i';

impl Manifest {
    /// `names` are the members as the archive spells them. `are_as_named` says whether it is a tar
    /// file that is unpacked under those names.
    pub(super) fn new(
        fingerprint: String,
        members: Vec<(PathBuf, Kind)>,
        names: &str,
        are_as_named: bool,
    ) -> Self {
        // An option such as `--strip-components` leaves only the end of a name.
        let listed = names.lines().filter(|name| name.ends_with('/'));
        let ends = listed
            .flat_map(|name| name.match_indices('/').map(|(at, _)| &name[at + 1..]).chain([name]));
        let ends: HashSet<&Path> = ends.map(Path::new).collect();
        let implied = members
            .iter()
            .filter(|(path, kind)| *kind == Kind::Folder && !ends.contains(path.as_path()));
        let implied = implied.map(|(path, _)| path.clone()).collect();
        let mut manifest = Self { fingerprint, layout: Layout::Tidy, members, implied };
        let names = are_as_named.then_some(names);
        // Salt counts only the folders that a tar file has an entry for.
        let is_listed = |folder: &Path| {
            let entry = format!("{}/", folder.display());
            names.is_none_or(|names| names.lines().any(|name| name == entry))
        };
        let folders =
            manifest.top().filter(|(path, kind)| *kind == Kind::Folder && is_listed(path)).count();
        let has_files = manifest.top().any(|(_, kind)| matches!(kind, Kind::File | Kind::Special));
        let is_loose = has_files || folders > 1;
        if names.is_some_and(|names| names.lines().all(|name| name.starts_with("./"))) {
            manifest.layout = Layout::Dotted;
        } else if is_loose {
            manifest.layout = Layout::Loose;
        }
        manifest
    }

    /// The members that `user` and `group` are for.
    pub(super) fn owned(&self) -> impl Iterator<Item = &Path> {
        let members = self.members.iter().map(|(path, _)| path.as_path());
        members.filter(|path| !self.implied.contains(*path))
    }

    pub(super) fn top(&self) -> impl Iterator<Item = &(PathBuf, Kind)> {
        self.members.iter().filter(|(path, _)| path.iter().nth(1).is_none())
    }

    /// Records that end in NUL, each a letter and a name.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let head = (letter(&LAYOUTS, self.layout), self.fingerprint.as_bytes());
        let members = self.members.iter().map(|(path, kind)| {
            let letter = if self.implied.contains(path) { IMPLIED } else { letter(&KINDS, *kind) };
            (letter, path.as_os_str().as_bytes())
        });
        [head]
            .into_iter()
            .chain(members)
            .flat_map(|(letter, name)| [&[letter], name, b"\0"].concat())
            .collect()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut records =
            bytes.strip_suffix(b"\0")?.split(|byte| *byte == 0).map(<[u8]>::split_first);
        let (layout, fingerprint) = records.next()??;
        let mut manifest = Self {
            fingerprint: str::from_utf8(fingerprint).ok()?.to_owned(),
            layout: meaning(&LAYOUTS, *layout)?,
            members: Vec::new(),
            implied: HashSet::new(),
        };
        for record in records {
            let (&letter, name) = record?;
            let path = PathBuf::from(OsStr::from_bytes(name));
            manifest.implied.extend((letter == IMPLIED).then(|| path.clone()));
            let kind = if letter == IMPLIED { Kind::Folder } else { meaning(&KINDS, letter)? };
            manifest.members.push((path, kind));
        }
        Some(manifest)
    }
}

fn letter<T: PartialEq>(table: &[(u8, T)], value: T) -> u8 {
    table.iter().find(|(_, other)| *other == value).map_or(b'?', |(letter, _)| *letter)
}

fn meaning<T: Copy>(table: &[(u8, T)], letter: u8) -> Option<T> {
    table.iter().find(|(other, _)| *other == letter).map(|(_, value)| *value)
}
