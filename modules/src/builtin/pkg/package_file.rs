//! Bringing package files and keys to the host.

use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::builtin::file::Sources;
use crate::edit::{Draft, WriteOptions, apply_edits};
use crate::facts::{PlanError, observe};
use crate::host::Host;
use crate::host::download::{Download, is_remote, redacted};
use crate::result::Error;

/// The content of a small file, such as a key.
pub(crate) async fn read_url(host: &Host, url: &str, saltenv: &str) -> Result<Bytes, Error> {
    let path = fetch(host, url, saltenv).await?;
    let content = observe(host, |facts| facts.content(&path)).await?;
    content.ok_or_else(|| Error::Failed(format!("there is no file {}", redacted(url))))
}

/// Gives a path on the host that has the file at `url`, until the run ends.
pub(super) async fn fetch(host: &Host, url: &str, saltenv: &str) -> Result<PathBuf, Error> {
    let local = Path::new(url.trim_start_matches("file://"));
    if local.is_absolute() {
        return Ok(local.to_owned());
    }
    // Managers know a file from a package's name by its ending.
    let name = url.split('?').next().and_then(|url| url.rsplit('/').next()).unwrap_or_default();
    let path = PathBuf::from(format!("{}-{name}", host.scratch_path().await?.display()));
    let download = match is_remote(url) {
        true => Some(
            host.download(&Download {
                url: url.to_owned(),
                verify_ssl: true,
                has_hash: false,
                is_kept: false,
            })
            .await?,
        ),
        false => None,
    };
    let sources = Sources::single(url, saltenv.to_owned());
    let edits = observe(host, |facts| {
        let (mut draft, entry) = (Draft::new(facts), facts.entry_path(&path)?);
        match &download {
            Some(download) => draft.rename(&facts.entry_path(download)?, &entry),
            None => drop(draft.write(
                &entry,
                sources.first(facts)?.content(facts, name, None)?,
                &WriteOptions::default(),
            )?),
        }
        draft.into_edits().map_err(PlanError::Failed)
    });
    apply_edits(host, &edits.await?).await?;
    Ok(path)
}
