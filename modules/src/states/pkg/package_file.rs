//! Bringing package files to the host.

use std::path::{Path, PathBuf};

use crate::edit::{Draft, Operation, Permissions, WriteOptions};
use crate::states::file::Sources;
use crate::{Edit, Error, Host, Stop};

/// Packages can be large, and `/tmp` is often in memory.
const STAGING_FOLDER: &str = "/var/tmp";

/// A private folder on the host, made when the first file needs it.
pub(super) struct Staging<'h> {
    host: &'h Host,
    folder: Option<PathBuf>,
    count: usize,
}

impl<'h> Staging<'h> {
    pub(super) fn new(host: &'h Host) -> Self {
        Self {
            host,
            folder: None,
            count: 0,
        }
    }

    /// Gives the path on the host of the file at `url`.
    pub(super) async fn fetch(&mut self, url: &str, saltenv: &str) -> Result<String, Error> {
        if let Some(path) =
            Some(url.trim_start_matches("file://")).filter(|path| path.starts_with('/'))
        {
            return Ok(path.to_owned());
        }
        let root = self
            .host
            .observe(|facts| facts.real_path(Path::new(STAGING_FOLDER)))
            .await?;
        let folder = self
            .folder
            .get_or_insert_with(|| root.join(format!("push-packages.{:016x}", fastrand::u64(..))));
        // Managers know a file from a name by its ending.
        let name = url
            .split('?')
            .next()
            .and_then(|url| url.rsplit('/').next())
            .unwrap_or_default();
        self.count += 1;
        let path = folder.join(format!("{}-{name}", self.count));

        let sources = Sources::single(url, saltenv.to_owned());
        let options = WriteOptions {
            makedirs: Some(Permissions {
                mode: Some(0o700),
                ..Permissions::default()
            }),
            ..WriteOptions::default()
        };
        let edits = self.host.observe(|facts| {
            let mut draft = Draft::new(facts);
            draft.write(
                &path,
                sources.first(facts)?.content(facts, name, None)?,
                &options,
            )?;
            draft.into_edits().map_err(Stop::Failed)
        });
        self.host.edit(&edits.await?).await?;
        Ok(path.to_string_lossy().into_owned())
    }

    pub(super) async fn clear(self) -> Result<(), Error> {
        match self.folder {
            Some(path) => {
                self.host
                    .edit(&[Edit {
                        path,
                        operation: Operation::Remove,
                    }])
                    .await
            }
            None => Ok(()),
        }
    }
}
