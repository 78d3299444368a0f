//! `push fetch`: files from a host to the controller. The host names the paths, so none is trusted.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use push_transport::{Reply, Script};
use push_value::{Value, map};
use tempfile::NamedTempFile;

use super::walk::{WALK, Walk, Walked};
use crate::builtin::shell::located;
use crate::facts::observe;
use crate::fs::bytes;
use crate::host::{Host, ask};
use crate::result::Error;

/// What one request reads, which bounds the memory for one host.
const PIECE_BYTES: u64 = 4 << 20;
const MOST_PIECES: usize = 256;

/// A file's part of this number, or a link's target.
struct Piece<'w> {
    path: &'w Path,
    entry: &'w Walked,
    number: u64,
}

/// Copies `paths` below `folder`. `report` is told the bytes so far, and in all.
pub async fn fetch(
    host: &Host,
    paths: &[String],
    folder: &Path,
    report: &(dyn Fn(u64, u64) + Sync),
) -> Result<Value, Error> {
    let mut entries = Vec::new();
    for path in paths {
        entries.extend(list(host, path).await?);
    }
    let unwritable =
        |error: io::Error| Error::Failed(format!("cannot write in {}: {error}", folder.display()));
    for (path, _) in entries.iter().filter(|(_, entry)| entry.kind == 'd') {
        make_folder(folder, path).map_err(unwritable)?;
    }
    let copied = entries.iter().filter(|(_, entry)| matches!(entry.kind, 'f' | 'l')).collect_vec();
    let total = copied.iter().fold(0, |total: u64, (_, entry)| total.saturating_add(entry.size));
    let pieces = copied.iter().flat_map(|(path, entry)| {
        (0..entry.size.div_ceil(PIECE_BYTES).max(1)).map(move |number| (path, entry, number))
    });
    let mut pieces = Box::new(pieces.map(|(path, entry, number)| Piece { path, entry, number }))
        as Box<dyn Iterator<Item = Piece> + Send>;
    let (mut partial, mut done) = (None, 0);
    loop {
        report(done, total);
        let mut size = 0;
        let has_room = |piece: &Piece| {
            size += piece.entry.size.min(PIECE_BYTES);
            size < PIECE_BYTES
        };
        let batch = pieces.by_ref().take(MOST_PIECES).take_while_inclusive(has_room).collect_vec();
        if batch.is_empty() {
            let skipped =
                entries.iter().filter(|(_, entry)| !matches!(entry.kind, 'd' | 'f' | 'l'));
            let skipped: Value = skipped.map(|(path, _)| path.display().to_string()).collect();
            return Ok(map! { "folder" => folder.display().to_string(), "files" => copied.len(), "bytes" => done, "skipped" => skipped }.into());
        }
        let replies = host.session().ask(&batch.iter().map(Piece::script).collect_vec()).await?;
        for (piece, reply) in batch.iter().zip(replies) {
            piece.check(&reply)?;
            piece.store(folder, &reply.output, &mut partial).map_err(unwritable)?;
            done += reply.output.len() as u64;
        }
    }
}

/// A link that is named itself is followed.
async fn list(host: &Host, name: &str) -> Result<Vec<(PathBuf, Walked)>, Error> {
    let name = located(host, name).await?;
    let top = observe(host, |facts| facts.real_path(&facts.absolute(&name)?)).await?;
    let reply = ask(host, Walk::below(&top)).await?;
    match Walk::read(&reply.output).map_err(Error::failed)?.map(|walk| walk.entries) {
        Some(entries) if !entries.contains_key(&top) => {
            Err(Error::Failed(format!("there is no {name}")))
        }
        Some(entries) if reply.succeeded() && entries.keys().all(|path| path.starts_with(&top)) => {
            Ok(entries.into_iter().collect())
        }
        _ => Err(Error::Failed(format!("cannot list all of {name}"))),
    }
}

impl Piece<'_> {
    fn script(&self) -> Script {
        match self.entry.kind {
            'l' => Script::program("readlink").arg("-n").arg(bytes(self.path)),
            _ => Script::call(&WALK, "read_piece")
                .arg(bytes(self.path))
                .args([PIECE_BYTES, self.number].map(|it| it.to_string())),
        }
    }

    fn is_last(&self) -> bool {
        self.entry.size.div_ceil(PIECE_BYTES) <= self.number + 1
    }

    /// A file may grow meanwhile, as a log does. One of the kernel's has no true size.
    fn check(&self, reply: &Reply) -> Result<(), Error> {
        let expected = (self.entry.size - self.number * PIECE_BYTES).min(PIECE_BYTES);
        let has_shrunk = (reply.output.len() as u64) < expected
            && self.entry.kind == 'f'
            && !crate::facts::is_kernel_file(self.path);
        match (reply.succeeded(), has_shrunk) {
            (false, _) => Err(Error::Failed(format!("cannot read {}", self.path.display()))),
            (_, true) => Err(Error::Failed(format!(
                "{} shrank while it was being read",
                self.path.display()
            ))),
            _ => Ok(()),
        }
    }

    /// A file gets its name only once it is whole.
    fn store(
        &self,
        top: &Path,
        content: &[u8],
        partial: &mut Option<NamedTempFile>,
    ) -> io::Result<()> {
        let (parent, name) =
            self.path.parent().zip(self.path.file_name()).ok_or(ErrorKind::InvalidFilename)?;
        let parent = make_folder(top, parent)?;
        if self.entry.kind == 'l' {
            let link = tempfile::Builder::new()
                .make_in(&parent, |path| symlink(OsStr::from_bytes(content), path))?;
            return Ok(link.persist(parent.join(name))?);
        }
        let mut file = partial.take().map_or_else(|| NamedTempFile::new_in(&parent), Ok)?;
        file.write_all(content)?;
        if self.is_last() {
            file.as_file()
                .set_permissions(Permissions::from_mode(0o600 | self.entry.mode & 0o100))?;
            file.persist(parent.join(name))?;
        } else {
            *partial = Some(file);
        }
        Ok(())
    }
}

/// The folder for the host's `path` below `top`. No step to it may be `..`, or a link.
fn make_folder(top: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut folder = top.to_owned();
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    for step in path.components().filter(|step| *step != Component::RootDir) {
        let Component::Normal(name) = step else { return Err(ErrorKind::InvalidFilename.into()) };
        folder.push(name);
        match fs::symlink_metadata(&folder) {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Err(io::Error::other(format!("{} is not a folder", folder.display()))),
            Err(_) => DirBuilder::new().mode(0o700).create(&folder)?,
        }
    }
    Ok(folder)
}
