//! Bringing what a URL names to the host, and the folders there that hold such things.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use push_transport::{Command, End, Input, Library, Script};
use tokio::io::AsyncWriteExt;
use tokio::sync::OnceCell;

use super::Host;
use super::tool::{NOT_FOUND, stdout_of};
use crate::fs::{Digest, temporary_name};
use crate::result::Error;

const SOURCE: &str = include_str!("download.sh");
static DOWNLOAD: Library = Library::new("download", SOURCE);

/// A URL that a plan cannot be made without.
#[derive(Clone, Debug)]
pub struct Download {
    pub(crate) url: String,
    pub(crate) verify_ssl: bool,
    /// Whether a hash will show if it was tampered with on the way.
    pub(crate) has_hash: bool,
    /// Whether it stays in the host's cache for later runs.
    pub(crate) is_kept: bool,
}

/// The folder for what one run needs on the host for a while, if it has needed any.
#[derive(Default)]
pub(crate) struct Scratch(OnceCell<PathBuf>);

pub(crate) fn is_remote(url: &str) -> bool {
    ["http://", "https://", "ftp://"].iter().any(|scheme| url.starts_with(scheme))
}

/// `url` as it may be shown: without a user and password.
pub(crate) fn redacted(url: &str) -> String {
    credentials(url).map_or_else(|| url.to_owned(), |credentials| url.replacen(credentials, "", 1))
}

/// `error` without the user and password of `url`, which a program's complaint may repeat.
pub(crate) fn without_secret(error: Error, url: &str) -> Error {
    match (error, credentials(url)) {
        (Error::Failed(reason), Some(secret)) => Error::Failed(reason.replace(secret, "")),
        (error, _) => error,
    }
}

/// The `user:password@` of a URL.
fn credentials(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://").filter(|(scheme, _)| *scheme != "salt")?;
    let authority = rest.split('/').next()?;
    Some(&authority[..=authority.rfind('@')?])
}

impl Host {
    /// Where push keeps what it could fetch again, and old versions of files.
    pub(crate) fn cache_folder(&self) -> PathBuf {
        match self.identity() {
            root if root.uid == 0 => "/var/cache/push".into(),
            user => Path::new(&user.home).join(".cache/push"),
        }
    }

    /// The place in the cache for `key`, among things of its `kind`.
    pub(crate) fn cached(&self, kind: &str, key: &str) -> PathBuf {
        self.cache_folder().join(kind).join(Digest::of(key.as_bytes()).to_hex())
    }

    /// A new path in a private folder that [`Self::clear_scratch`] removes.
    pub(crate) async fn scratch_path(&self) -> Result<PathBuf, Error> {
        let make = || async {
            let made = self.perform(&[Script::call(&DOWNLOAD, "make_scratch")]).await?;
            Ok::<_, Error>(PathBuf::from(made.trim_end()))
        };
        Ok(self.scratch().0.get_or_try_init(make).await?.join(temporary_name()))
    }

    /// Removes what this run has downloaded and not kept, which also ends its Python workers. Its
    /// results stand even if that fails.
    pub async fn clear_scratch(&self) {
        if let Some(folder) = self.scratch().0.get() {
            let remove = Script::program("rm").arg("-rf").arg(folder.as_os_str().as_bytes());
            drop(self.perform(&[remove]).await);
        }
    }

    /// Gives the path of the download on the host.
    pub(crate) async fn download(&self, download: &Download) -> Result<PathBuf, Error> {
        let url = &download.url;
        let path = if download.is_kept && !self.is_dry_run() {
            self.cached("sources", url)
        } else {
            self.scratch_path().await?
        };
        let script = Script::call(&DOWNLOAD, "download")
            .arg(path.as_os_str().as_bytes())
            .args(download.words());
        let output = self.run(&Command::script(script)).await?;
        let result = match output.end {
            End::Exited(NOT_FOUND) => self.relay(download, &path).await,
            _ => stdout_of(output).map(drop),
        };
        result.map(|()| path).map_err(|error| match without_secret(error, url) {
            Error::Failed(reason) => {
                Error::failed(format!("cannot download {}: {reason}", redacted(url)))
            }
            error => error,
        })
    }

    /// Downloads on the controller, for a host that has nothing to do it with.
    async fn relay(&self, download: &Download, path: &Path) -> Result<(), Error> {
        let folder = tempfile::tempdir().map_err(Error::failed)?;
        let file = folder.path().join("download");
        download.run_here(&file).await?;
        self.send_file(&file, path).await
    }

    /// Puts a file of the controller at `path`, whole or not at all, for the login's user alone.
    pub(super) async fn send_file(&self, file: &Path, path: &Path) -> Result<(), Error> {
        let size = file.metadata().map_err(Error::failed)?.len();
        let receive = Script::call(&DOWNLOAD, "receive")
            .arg(path.as_os_str().as_bytes())
            .arg(size.to_string());
        self.perform(&[receive.input(Input::File(file.into()))]).await.map(drop)
    }
}

impl Download {
    /// What the shell's `download` takes after the path.
    fn words(&self) -> [String; 4] {
        let encode = |character: char| match character {
            '\0'..=' ' | '"' | '\\' => format!("%{:02X}", u32::from(character)),
            _ => character.to_string(),
        };
        let needs_tls = self.url.starts_with("https:") && !self.has_hash;
        let is_strict = needs_tls || credentials(&self.url).is_some();
        let flag = |is_set| if is_set { "1" } else { "" }.to_owned();
        [
            self.url.chars().map(encode).collect(),
            flag(self.verify_ssl),
            flag(needs_tls),
            flag(is_strict),
        ]
    }

    async fn run_here(&self, file: &Path) -> Result<(), Error> {
        let words = [file.to_string_lossy().into_owned()]
            .into_iter()
            .chain(self.words())
            .collect::<Vec<_>>();
        let words = shlex::try_join(words.iter().map(String::as_str)).map_err(Error::failed)?;
        let mut shell = tokio::process::Command::from(push_transport::local_shell())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::failed)?;
        if let Some(mut input) = shell.stdin.take() {
            let script = format!("{SOURCE}\ndownload {words}\n");
            input.write_all(script.as_bytes()).await.map_err(Error::failed)?;
        }
        let output = shell.wait_with_output().await.map_err(Error::failed)?;
        match output.status.code() {
            Some(0) => Ok(()),
            Some(NOT_FOUND) => {
                Err(Error::failed("neither the host nor the controller has curl or wget"))
            }
            _ => Err(Error::failed(format!(
                "the host has neither curl nor GNU wget, and the controller failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))),
        }
    }
}
