//! The files in [`Job::output_dir`](crate::Job::output_dir) that hold one host's output.

use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tempfile::TempPath;

use crate::model::private_files;

/// With these encoded an id names a file in the folder, and no two ids the same one.
const ENCODED: &AsciiSet = &CONTROLS.add(b'/').add(b'%');

/// Stdout and stderr. They have temporary names until they are whole, and are removed if dropped.
pub(crate) struct OutputFiles {
    temporary: [TempPath; 2],
    finished: [PathBuf; 2],
}

impl OutputFiles {
    pub(crate) fn create(folder: &Path, host: &str) -> io::Result<Self> {
        private_files::create_folder(folder)?;
        // They are closed at once, because the pool counts on having the file descriptors.
        let create = || tempfile::Builder::new().prefix(".partial-").tempfile_in(folder);
        let temporary = [create()?.into_temp_path(), create()?.into_temp_path()];
        Ok(Self { temporary, finished: paths(folder, host) })
    }

    pub(crate) fn temporary_paths(&self) -> [PathBuf; 2] {
        self.temporary.each_ref().map(|path| path.to_path_buf())
    }

    /// Renaming replaces a link, and does not write through it. An empty stderr gets no file.
    pub(crate) fn persist(self) -> io::Result<()> {
        let Self { temporary: [stdout, stderr], finished: [out, err] } = self;
        match stderr.metadata()?.len() {
            0 => private_files::remove(&err)?,
            _ => stderr.persist(err)?,
        }
        Ok(stdout.persist(out)?)
    }

    /// For a host with no result, so that an earlier run's files do not pass for this one's.
    pub(crate) fn remove_stale(folder: &Path, host: &str) -> io::Result<()> {
        paths(folder, host).iter().try_for_each(|path| private_files::remove(path))
    }
}

/// What stands for a host in a folder.
pub(super) fn file_name(host: &str) -> String {
    match host {
        "." | ".." => host.replace('.', "%2E"),
        _ => utf8_percent_encode(host, ENCODED).to_string(),
    }
}

fn paths(folder: &Path, host: &str) -> [PathBuf; 2] {
    let name = file_name(host);
    ["out", "err"].map(|ending| folder.join(format!("{name}.{ending}")))
}
