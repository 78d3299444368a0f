//! Bringing package files to the host.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use push_transport::{Input, Library, Script};

use crate::edit::{Draft, Operation, Permissions, WriteOptions};
use crate::states::file::Sources;
use crate::{Edit, Error, Host, Stop};

static DOWNLOAD: Library = Library::new("package-download", include_str!("download.sh"));

/// Packages can be large, and `/tmp` is often in memory.
const STAGING_FOLDER: &str = "/var/tmp";

/// The content of a small file, such as a key.
pub(crate) async fn read_url(host: &Host, url: &str, saltenv: &str) -> Result<Bytes, Error> {
    let mut staging = Staging::new(host);
    let content = async {
        let path = staging.fetch(url, saltenv).await?;
        let content = host
            .observe(|facts| facts.content(Path::new(&path)))
            .await?;
        content.ok_or_else(|| Error::Failed(format!("there is no file {path}")))
    }
    .await;
    staging.clear().await?;
    content
}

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

        if ["http://", "https://", "ftp://"]
            .iter()
            .any(|scheme| url.starts_with(scheme))
        {
            let line = url
                .replace('"', "%22")
                .replace('\\', "%5C")
                .replace('\n', "%0A")
                + "\n";
            let path = path.to_string_lossy().into_owned();
            let download = Script::call(&DOWNLOAD, "package_download")
                .arg(&path)
                .input(Input::Bytes(line.into()));
            return match self.host.run_tool(download).await {
                Err(Error::Failed(reason)) => {
                    Err(Error::Failed(format!("cannot download {name}: {reason}")))
                }
                other => other.map(|_| path),
            };
        }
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
