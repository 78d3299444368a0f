//! Files and folders on the controller that only their owner may read.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

const FILE_MODE: u32 = 0o600;

/// An empty file. One that was there loses its mode along with its content, unless it is a device
/// or a pipe.
pub fn create(path: &Path) -> io::Result<File> {
    let file =
        File::options().write(true).create(true).truncate(false).mode(FILE_MODE).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(FILE_MODE))?;
        file.set_len(0)?;
    }
    Ok(file)
}

/// A file that was there is somebody's log, and keeps the mode that they gave it.
pub fn append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(FILE_MODE).open(path)
}

/// Also creates the folders above it. One that exists keeps its mode.
pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A reader finds the old content or the new, never a part.
pub(crate) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    create_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// Succeeds if there is no such file.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
