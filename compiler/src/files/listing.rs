use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::FileError;

/// All that lies under a folder, sorted by path, so that a folder comes before what it holds.
pub type Listing = Vec<ListedPath>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedPath {
    /// Relative to the listed folder.
    pub path: String,
    pub kind: PathKind,
    /// Where it is on the controller.
    pub real: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathKind {
    File,
    Folder,
    /// A link and its target. As in Salt, what a linked folder holds is listed too.
    Symlink(PathBuf),
}

/// Merges the contents of several folders. Of two entries with one path, the first wins.
pub(super) fn walk(tops: &[PathBuf]) -> Result<Listing, FileError> {
    let mut entries = BTreeMap::new();
    for top in tops {
        for step in WalkDir::new(top).min_depth(1).follow_links(true) {
            let Some((real, kind)) = classify(step, top)? else {
                continue;
            };
            let Some(path) = real.strip_prefix(top).ok().and_then(Path::to_str) else {
                let cause = io::Error::other("its name is not UTF-8");
                return Err(FileError::unreadable(&real, cause));
            };
            let path = path.to_owned();
            entries.entry(path.clone()).or_insert(ListedPath { path, kind, real });
        }
    }
    Ok(entries.into_values().collect())
}

/// Sockets, pipes and devices are not served.
fn classify(
    step: walkdir::Result<walkdir::DirEntry>,
    top: &Path,
) -> Result<Option<(PathBuf, PathKind)>, FileError> {
    let (path, cause) = match step {
        Ok(it) if it.path_is_symlink() => (it.into_path(), None),
        Ok(it) if it.file_type().is_dir() => return Ok(Some((it.into_path(), PathKind::Folder))),
        Ok(it) => {
            let is_file = it.file_type().is_file();
            return Ok(is_file.then(|| (it.into_path(), PathKind::File)));
        }
        // A link that dangles or loops cannot be followed, but is a link all the same.
        Err(error) => (error.path().unwrap_or(top).into(), error.into_io_error()),
    };
    match fs::read_link(&path) {
        Ok(target) => Ok(Some((path, PathKind::Symlink(target)))),
        Err(error) => Err(FileError::unreadable(&path, cause.unwrap_or(error))),
    }
}
