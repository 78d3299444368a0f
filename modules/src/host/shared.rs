use parking_lot::Mutex;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::extensions::Extensions;
use crate::fs::{Digest, LocalFile};

/// A larger file is streamed from disk for each host.
const LARGEST_KEPT_FILE: u64 = 1 << 20;
/// How much a job keeps in memory, in files and archives together.
const MEMORY_BUDGET: u64 = 96 << 20;

/// The controller's work that is done once for all the hosts of a job.
#[derive(Default)]
pub struct Shared {
    files: Mutex<HashMap<PathBuf, Arc<LocalFile>>>,
    pub(crate) extensions: Extensions,
    archives: Mutex<HashMap<Digest, Bytes>>,
    gzipped: Mutex<HashMap<(PathBuf, u32), NamedTempFile>>,
    kept: AtomicU64,
    lock_wait: Duration,
}

impl Shared {
    /// `lock_wait` is how long a state waits for a lock that another process on its host holds.
    pub fn new(lock_wait: Duration) -> Self {
        Self { lock_wait, ..Self::default() }
    }

    pub(crate) fn lock_wait(&self) -> Duration {
        self.lock_wait
    }

    pub(crate) fn file(&self, path: &Path) -> io::Result<Arc<LocalFile>> {
        let mut files = self.files.lock();
        if let Some(file) = files.get(path) {
            return Ok(file.clone());
        }
        let has_room = |size| size <= LARGEST_KEPT_FILE && self.reserve(size);
        let file = Arc::new(LocalFile::open(path, has_room)?);
        files.insert(path.to_owned(), file.clone());
        Ok(file)
    }

    /// The archive whose list of members has the digest `key`.
    pub(crate) fn archive(
        &self,
        key: Digest,
        build: impl FnOnce() -> io::Result<Bytes>,
    ) -> io::Result<Bytes> {
        let mut archives = self.archives.lock();
        if let Some(archive) = archives.get(&key) {
            return Ok(archive.clone());
        }
        let archive = build()?;
        if self.reserve(archive.len() as u64) {
            archives.insert(key, archive.clone());
        }
        Ok(archive)
    }

    /// A temporary file that `fill` has made the compressed copy of `path`.
    pub(crate) fn gzipped(
        &self,
        path: &Path,
        level: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        Ok(match self.gzipped.lock().entry((path.to_owned(), level)) {
            Entry::Occupied(copy) => copy.get().path().to_owned(),
            Entry::Vacant(place) => {
                let mut copy = NamedTempFile::new()?;
                fill(copy.as_file_mut())?;
                place.insert(copy).path().to_owned()
            }
        })
    }

    fn reserve(&self, size: u64) -> bool {
        let grow = |kept: u64| Some(kept + size).filter(|total| *total <= MEMORY_BUDGET);
        self.kept.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grow).is_ok()
    }
}
