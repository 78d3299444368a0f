//! What an archive holds. The host keeps this, so that a run with nothing to do needs no archive.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::facts::Kind;

pub(super) struct Manifest {
    /// Of the archive that this describes.
    pub(super) fingerprint: String,
    pub(super) layout: Layout,
    /// Parents first, by their paths below the target.
    pub(super) members: Vec<(PathBuf, Kind)>,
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

impl Manifest {
    /// `names` are the members as the archive spells them, if they are unpacked under those names.
    pub(super) fn new(
        fingerprint: String,
        members: Vec<(PathBuf, Kind)>,
        names: Option<&str>,
    ) -> Self {
        let mut manifest = Self { fingerprint, layout: Layout::Tidy, members };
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

    pub(super) fn top(&self) -> impl Iterator<Item = &(PathBuf, Kind)> {
        self.members.iter().filter(|(path, _)| path.iter().nth(1).is_none())
    }

    /// Records that end in NUL, each a letter and a name.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let head = (letter(&LAYOUTS, self.layout), self.fingerprint.as_bytes());
        let members = self
            .members
            .iter()
            .map(|(path, kind)| (letter(&KINDS, *kind), path.as_os_str().as_bytes()));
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
        let member = |record: Option<(&u8, &[u8])>| {
            let (kind, name) = record?;
            Some((OsStr::from_bytes(name).into(), meaning(&KINDS, *kind)?))
        };
        Some(Self {
            fingerprint: str::from_utf8(fingerprint).ok()?.to_owned(),
            layout: meaning(&LAYOUTS, *layout)?,
            members: records.map(member).collect::<Option<_>>()?,
        })
    }
}

fn letter<T: PartialEq>(table: &[(u8, T)], value: T) -> u8 {
    table.iter().find(|(_, other)| *other == value).map_or(b'?', |(letter, _)| *letter)
}

fn meaning<T: Copy>(table: &[(u8, T)], letter: u8) -> Option<T> {
    table.iter().find(|(other, _)| *other == letter).map(|(_, value)| *value)
}
