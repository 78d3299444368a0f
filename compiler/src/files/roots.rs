//! Finding and reading files under a set of roots.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use push_value::{Map, Value};
use walkdir::{DirEntry, WalkDir};

use super::{IgnoredFiles, ListedPath, Listing, Memo, PathKind, listing};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// The environment that stands for any other. In its folders, the same word stands for the name.
const ANY_ENVIRONMENT: &str = "__env__";

/// Folders by environment, as in Salt's `file_roots`. Earlier folders hide later ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roots(IndexMap<String, Vec<PathBuf>>);

impl Roots {
    /// Folders for the `base` environment alone.
    pub fn base(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let folders = folders.into_iter().map(Into::into).collect();
        Self::from_iter([("base".to_owned(), folders)])
    }

    pub fn folders(&self, saltenv: &str) -> Vec<PathBuf> {
        if let Some(folders) = self.0.get(saltenv) {
            return folders.clone();
        }
        let Ok(saltenv) = confine(saltenv) else {
            return Vec::new();
        };
        let folders = self.0.get(ANY_ENVIRONMENT).into_iter().flatten();
        folders
            .map(|it| it.to_string_lossy().replace(ANY_ENVIRONMENT, &saltenv))
            .map(PathBuf::from)
            .collect()
    }

    pub(crate) fn all_folders(&self) -> Vec<PathBuf> {
        self.0.values().flatten().cloned().collect()
    }

    /// As Salt's settings have them.
    pub(crate) fn to_map(&self) -> Map {
        let text = |folder: &PathBuf| {
            std::path::absolute(folder).unwrap_or_default().display().to_string()
        };
        self.0
            .iter()
            .map(|(name, folders)| (name, folders.iter().map(text).collect::<Value>()))
            .collect()
    }

    /// For each folder, these roots with that one first, so that its top file counts.
    pub(crate) fn rotations(&self) -> Vec<Self> {
        let rotation = |saltenv: &String, folders: &Vec<PathBuf>, index| {
            let mut folders = folders.clone();
            folders[..=index].rotate_right(1);
            Self::from_iter([(saltenv.clone(), folders)])
        };
        let all = self.0.iter().flat_map(|(saltenv, folders)| {
            (0..folders.len()).map(move |at| rotation(saltenv, folders, at))
        });
        all.collect()
    }

    #[must_use]
    pub fn followed_by(mut self, later: Self) -> Self {
        later
            .0
            .into_iter()
            .for_each(|(name, folders)| self.0.entry(name).or_default().extend(folders));
        self
    }

    /// The text of each SLS, YAML, JSON and Jinja file that can be read, in all environments.
    pub fn data_files(&self) -> impl Iterator<Item = Arc<str>> {
        let is_in_sight =
            |it: &DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
        let is_data = |it: &DirEntry| {
            let extension = it.path().extension().and_then(|it| it.to_str());
            it.file_type().is_file()
                && matches!(extension, Some("sls" | "yaml" | "yml" | "json" | "jinja"))
        };
        let folders = self.0.values().flatten().unique();
        folders
            .flat_map(move |root| {
                WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_in_sight)
            })
            .flatten()
            .filter(is_data)
            .filter_map(|file| read_text(file.path()).ok())
    }
}

impl FromIterator<(String, Vec<PathBuf>)> for Roots {
    fn from_iter<I: IntoIterator<Item = (String, Vec<PathBuf>)>>(environments: I) -> Self {
        Self(environments.into_iter().collect())
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum FileError {
    #[error("'{path}' is not in the '{saltenv}' environment")]
    NotFound { saltenv: String, path: String },
    #[error("'{0}' is outside the roots")]
    Outside(String),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: Arc<io::Error> },
}

impl FileError {
    pub(crate) fn not_found(saltenv: &str, path: &str) -> Self {
        let (saltenv, path) = (saltenv.to_owned(), path.to_owned());
        Self::NotFound { saltenv, path }
    }

    pub(crate) fn unreadable(path: &Path, cause: io::Error) -> Self {
        let (path, cause) = (path.to_owned(), Arc::new(cause));
        Self::Unreadable { path, cause }
    }
}

type Cache<T> = Memo<(String, String), T>;

pub(crate) struct Files {
    pub(crate) roots: Roots,
    pub(crate) ignored: IgnoredFiles,
    found: Cache<Option<PathBuf>>,
    texts: Cache<Result<Arc<str>, FileError>>,
    listings: Cache<Result<Arc<Listing>, FileError>>,
}

impl Files {
    pub(crate) fn new(roots: Roots) -> Self {
        Self {
            roots,
            ignored: IgnoredFiles::default(),
            found: Memo::default(),
            texts: Memo::default(),
            listings: Memo::default(),
        }
    }

    pub(crate) fn environments(&self) -> impl Iterator<Item = &str> {
        let names = self.roots.0.keys().map(String::as_str);
        names.filter(|name| *name != ANY_ENVIRONMENT)
    }

    pub(crate) fn find(&self, saltenv: &str, path: &str) -> Option<PathBuf> {
        self.found.get((saltenv.into(), path.into()), || {
            let path = confine(path).ok()?;
            let folders = self.folders(saltenv).into_iter();
            let is_served =
                |real: &PathBuf| real.is_file() && !self.ignored.contains(&real.to_string_lossy());
            folders.map(|root| root.join(&path)).find(is_served)
        })
    }

    pub(crate) fn read(&self, saltenv: &str, path: &str) -> Result<Arc<str>, FileError> {
        self.texts.get((saltenv.into(), path.into()), || {
            confine(path)?;
            let real = self.find(saltenv, path);
            read_text(&real.ok_or_else(|| FileError::not_found(saltenv, path))?)
        })
    }

    pub(crate) fn list(&self, saltenv: &str, folder: &str) -> Result<Arc<Listing>, FileError> {
        self.listings.get((saltenv.into(), folder.into()), || {
            let relative = confine(folder)?;
            let roots = self.folders(saltenv).into_iter();
            let mut tops: Vec<_> = roots.map(|root| root.join(&relative)).collect();
            tops.retain(|top| top.is_dir());
            if tops.is_empty() {
                return Err(FileError::not_found(saltenv, folder));
            }
            let mut listing = listing::walk(&tops)?;
            // As in Salt, a listing goes by the path from the root, and a lookup by the whole path.
            listing.retain(|it| {
                !self.ignored.contains(&Path::new(&relative).join(&it.path).to_string_lossy())
            });
            Ok(Arc::new(listing))
        })
    }

    /// All that has been found, or listed below a folder other than the root, by environment and
    /// path. A link that leads out of its listing stands as what it leads to.
    pub(crate) fn used(&self) -> BTreeMap<(String, String), (PathKind, PathBuf)> {
        let mut used = BTreeMap::new();
        for ((saltenv, path), real) in self.found.entries() {
            if let (Ok(path), Some(real)) = (confine(&path), real) {
                used.insert((saltenv, path), (PathKind::File, real));
            }
        }
        for ((saltenv, folder), listing) in self.listings.entries() {
            let folder = confine(&folder).ok().filter(|folder| !folder.is_empty());
            let (Some(folder), Ok(listing)) = (folder, listing) else { continue };
            for entry in listing.iter() {
                let path = format!("{folder}/{}", entry.path);
                used.insert((saltenv.clone(), path), (portable_kind(entry), entry.real.clone()));
            }
            used.entry((saltenv, folder)).or_insert((PathKind::Folder, PathBuf::new()));
        }
        used
    }

    /// The text of a file that has been read, in whichever environment.
    pub(crate) fn recall(&self, path: &str) -> Option<Arc<str>> {
        let in_environment = |name: &str| self.texts.peek(&(name.into(), path.into()))?.ok();
        self.environments().find_map(in_environment)
    }

    /// The names directly in a folder. Unlike [`Files::list`], this is cheap in any root.
    pub(crate) fn children(&self, saltenv: &str, folder: &str) -> Vec<String> {
        let folder = confine(folder).unwrap_or_default();
        let roots = self.folders(saltenv).into_iter();
        let entries = roots.flat_map(|root| root.join(&folder).read_dir()).flatten();
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
    }

    pub(crate) fn folders(&self, saltenv: &str) -> Vec<PathBuf> {
        self.roots.folders(saltenv)
    }
}

fn portable_kind(ListedPath { path, kind, real }: &ListedPath) -> PathKind {
    let (PathKind::Symlink(target), Ok(end)) = (kind, real.canonicalize()) else {
        return kind.clone();
    };
    let top = real.ancestors().nth(Path::new(path).iter().count());
    let top = top.and_then(|top| top.canonicalize().ok());
    if target.is_relative() && top.is_some_and(|top| end.starts_with(top)) {
        kind.clone()
    } else if end.is_dir() {
        PathKind::Folder
    } else {
        PathKind::File
    }
}

/// Resolves `.` and `..` in a path, which may not climb above where it starts.
fn confine(path: &str) -> Result<String, FileError> {
    let outside = || FileError::Outside(path.to_owned());
    if path.starts_with('/') {
        return Err(outside());
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

pub(crate) fn read_text(path: &Path) -> Result<Arc<str>, FileError> {
    let read = || {
        let mut file = File::open(path)?.take(MAX_TEXT_BYTES + 1);
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        if file.limit() == 0 {
            let limit = MAX_TEXT_BYTES >> 20;
            return Err(io::Error::other(format!("text is limited to {limit} MiB")));
        }
        Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).into())
    };
    read().map_err(|cause| FileError::unreadable(path, cause))
}
