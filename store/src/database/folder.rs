//! The files of an SQLite store: the database, and a lock for each controller.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::error::Error;

const DATABASE: &str = "push.sqlite";
const CONTROLLERS: &str = "controllers";

pub(crate) fn url(folder: &Path) -> Result<String, Error> {
    let path = std::path::absolute(folder.join(DATABASE)).map_err(Error::file(folder))?;
    Ok(format!("sqlite:{}", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC)))
}

/// SQLite would let everybody read a file that it made. Its other files take this one's mode.
pub(crate) async fn create(folder: &Path) -> Result<(), Error> {
    let database = folder.join(DATABASE);
    // Opening and closing an existing one would release the locks that this process has on it.
    if !database.exists() {
        private_folder(folder)?;
        let _turn = lock(folder).await?;
        match private_file().create_new(true).open(&database) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(Error::file(&database)(error));
            }
            _ => {}
        }
    }
    Ok(())
}

/// For setting the store up. SQLite's own locks do not queue those who turn on its WAL.
pub(crate) async fn lock(folder: &Path) -> Result<File, Error> {
    let turn = File::open(folder).map_err(Error::file(folder))?;
    loop {
        match turn.try_lock() {
            Ok(()) => return Ok(turn),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(5)).await,
            Err(TryLockError::Error(error)) => return Err(Error::file(folder)(error)),
        }
    }
}

/// A controller lives for as long as it holds this. The kernel lets go for one that is killed.
pub(crate) struct Presence {
    path: PathBuf,
    _lock: File,
}

impl Presence {
    pub(crate) fn claim(folder: &Path, controller: &str) -> Result<Self, Error> {
        let folder = folder.join(CONTROLLERS);
        private_folder(&folder)?;
        let path = folder.join(controller);
        let lock = private_file().create_new(true).open(&path).map_err(Error::file(&path))?;
        lock.lock().map_err(Error::file(&path))?;
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn is_present(folder: &Path, controller: &str) -> Result<bool, Error> {
    let path = folder.join(CONTROLLERS).join(controller);
    is_locked(&path).map_err(Error::file(&path))
}

/// Removes the files of dead controllers, except new ones: those may be about to be locked.
pub(crate) fn sweep(folder: &Path) {
    let is_old = |path: &Path| {
        let age = fs::metadata(path).and_then(|file| file.modified()).map(|time| time.elapsed());
        matches!(age, Ok(Ok(age)) if age > Duration::from_secs(3600))
    };
    for entry in fs::read_dir(folder.join(CONTROLLERS)).into_iter().flatten().flatten() {
        let path = entry.path();
        if is_old(&path) && matches!(is_locked(&path), Ok(false)) {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error),
    }
}

fn private_folder(folder: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::file(folder))
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}
