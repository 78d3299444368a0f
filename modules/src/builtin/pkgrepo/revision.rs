//! The files that a change to a repository rewrites.

use std::path::{Path, PathBuf};

use push_value::Map;

use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Facts, PlanError};
use crate::fs::{Edit, Kind};

#[derive(Default)]
pub(super) struct Revision {
    /// New versions of what [`read_text`] gave. Without one, the file is removed.
    files: Vec<(PathBuf, Option<String>)>,
    pub(super) key: Option<(PathBuf, Vec<u8>)>,
    pub(super) changes: Map,
}

impl Revision {
    pub(super) fn with_changes(changes: Map) -> Self {
        Self { changes, ..Self::default() }
    }

    pub(super) fn write(&mut self, path: &Path, text: String) {
        self.files.push((path.to_owned(), Some(text)));
    }

    pub(super) fn remove(&mut self, path: &Path) {
        self.files.push((path.to_owned(), None));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// New files are for all to read, whatever the umask: managers fetch as another user.
    pub(super) fn edits(&self, facts: &Facts) -> Result<Vec<Edit>, PlanError> {
        let options = WriteOptions {
            makedirs: Some(Permissions { mode: Some(0o755), ..Permissions::default() }),
            umask: Some(0o022),
            hide_diff: true,
            ..WriteOptions::default()
        };
        let mut draft = Draft::new(facts);
        if let Some((path, key)) = &self.key {
            draft.write(&facts.real_path(path)?, key.clone().into(), &options)?;
        }
        for (path, text) in &self.files {
            match text {
                Some(text) => {
                    let bytes = facts.text(path)?.unwrap_or_default().encode(text);
                    draft.rewrite(path, bytes, &options)?;
                }
                None => draft.remove(&facts.entry_path(path)?),
            }
        }
        draft.into_edits().map_err(PlanError::Failed)
    }
}

/// A file that is not there is empty.
pub(super) fn read_text(facts: &Facts, path: &Path) -> Result<String, PlanError> {
    Ok(facts.text(path)?.unwrap_or_default().as_str().to_owned())
}

/// The files directly in `folder` that have one of these extensions, each with its text.
pub(super) fn read_folder(
    facts: &Facts,
    folder: &str,
    extensions: &[&str],
) -> Result<Vec<(PathBuf, String)>, PlanError> {
    let is_read = |(name, kind): &(PathBuf, Kind)| {
        *kind != Kind::Folder
            && name.iter().count() == 1
            && extensions.iter().any(|wanted| name.extension() == Some(wanted.as_ref()))
    };
    let mut files = Vec::new();
    PlanError::for_each(
        facts.descendants(Path::new(folder))?.into_iter().filter(is_read),
        |(name, _)| {
            let path = Path::new(folder).join(name);
            files.push((path.clone(), read_text(facts, &path)?));
            Ok(())
        },
    )?;
    Ok(files)
}
