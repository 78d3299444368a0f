//! The files that a change to a repository rewrites.

use std::path::{Path, PathBuf};

use push_value::Map;

use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::Kind;
use crate::{Edit, Facts, Stop};

#[derive(Default)]
pub(super) struct Revision {
    /// Without content, the file is removed.
    files: Vec<(PathBuf, Option<Vec<u8>>)>,
    pub(super) changes: Map,
}

impl Revision {
    pub(super) fn with_changes(changes: Map) -> Self {
        Self { files: Vec::new(), changes }
    }

    pub(super) fn write(&mut self, path: &Path, content: impl Into<Vec<u8>>) {
        self.files.push((path.to_owned(), Some(content.into())));
    }

    pub(super) fn remove(&mut self, path: &Path) {
        self.files.push((path.to_owned(), None));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// New files are for all to read, whatever the umask: managers fetch as another user.
    pub(super) fn edits(&self, facts: &Facts) -> Result<Vec<Edit>, Stop> {
        let options = WriteOptions {
            makedirs: Some(Permissions { mode: Some(0o755), ..Permissions::default() }),
            umask: Some(0o022),
            hide_diff: true,
            ..WriteOptions::default()
        };
        let mut draft = Draft::new(facts);
        for (path, content) in &self.files {
            match content {
                Some(content) => {
                    drop(draft.write(&facts.real_path(path)?, content.clone().into(), &options)?)
                }
                None => draft.remove(&facts.entry_path(path)?),
            }
        }
        draft.into_edits().map_err(Stop::Failed)
    }
}

/// A file that is not there is empty.
pub(super) fn read_text(facts: &Facts, path: &Path) -> Result<String, Stop> {
    Ok(String::from_utf8_lossy(&facts.content(path)?.unwrap_or_default()).into_owned())
}

/// The files directly in `folder` that have one of these extensions, each with its text.
pub(super) fn read_folder(
    facts: &Facts,
    folder: &str,
    extensions: &[&str],
) -> Result<Vec<(PathBuf, String)>, Stop> {
    let is_read = |(name, kind): &(PathBuf, Kind)| {
        *kind != Kind::Folder
            && name.iter().count() == 1
            && extensions.iter().any(|wanted| name.extension() == Some(wanted.as_ref()))
    };
    let mut files = Vec::new();
    Stop::for_each(
        facts.descendants(Path::new(folder))?.into_iter().filter(is_read),
        |(name, _)| {
            let path = Path::new(folder).join(name);
            files.push((path.clone(), read_text(facts, &path)?));
            Ok(())
        },
    )?;
    Ok(files)
}
