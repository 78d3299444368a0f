//! A run of writes as one tar stream. It is unpacked beside the files and renamed into place, one
//! process for each folder, so each file is still either wholly old or wholly new.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use indexmap::IndexSet;
use push_transport::{Input, Script};
use tar::{Builder, Header};

use super::editor::{EDIT, bytes};
use super::{Access, Edit, Operation};
use crate::Host;
use crate::content::{Content, Digest};

/// For fewer files, unpacking takes more processes than it saves.
const FEWEST_MEMBERS: usize = 8;
/// These bound the command line of `mv` and the memory for one archive.
const MOST_MEMBERS: usize = 2500;
const LARGEST_ARCHIVE: usize = 32 << 20;

struct Member<'e> {
    name: PathBuf,
    access: Access,
    bytes: &'e Bytes,
    /// Known for a file from the tree, which other hosts may need too.
    digest: Option<Digest>,
}

/// The script for the writes that `edits` starts with, and their number, if they are enough.
pub(super) fn script(host: &Host, temporary: &str, edits: &[Edit]) -> Option<(Script, usize)> {
    let identity = host.identity();
    let mut folders: IndexSet<&Path> = IndexSet::new();
    let mut members = Vec::new();
    let (mut device, mut size) = (None, 0);
    for edit in edits.iter().take(MOST_MEMBERS) {
        let Operation::Write { content, access, folder } = &edit.operation else {
            break;
        };
        let Some(bytes) = content.bytes() else { break };
        size += bytes.len();
        let tar_can_own = identity.uid == 0
            || [(access.uid, access.gid), (identity.uid, folder.new_gid)]
                == [(identity.uid, identity.gid); 2];
        if size > LARGEST_ARCHIVE
            || !tar_can_own
            || *device.get_or_insert(folder.device) != folder.device
        {
            break;
        }
        let (number, _) = folders.insert_full(edit.path.parent()?);
        let name = Path::new(&number.to_string()).join(edit.path.file_name()?);
        let digest = match content {
            Content::Local(file) => file.known_digest().cloned().and_then(Result::ok),
            _ => None,
        };
        members.push(Member { name, access: *access, bytes, digest });
    }
    if members.len() < FEWEST_MEMBERS {
        return None;
    }
    let archive = match key(&members) {
        Some(key) => host.shared().archive(key, || build(&members)),
        None => build(&members),
    };
    let script = Script::call(&EDIT, "unpack")
        .arg(bytes(&folders.first()?.join(temporary)))
        .args(folders.iter().map(|folder| bytes(folder)))
        .input(Input::Bytes(archive.ok()?));
    Some((script, members.len()))
}

/// What identifies an archive, unless it was rendered for one host and is not worth keeping.
fn key(members: &[Member]) -> Option<Digest> {
    let describe = |m: &Member| Some(format!("{:?}", (&m.name, m.access, m.digest?)));
    Some(Digest::of(members.iter().map(describe).collect::<Option<String>>()?.as_bytes()))
}

fn build(members: &[Member]) -> io::Result<Bytes> {
    let mut builder = Builder::new(Vec::new());
    let mut append = |name: &Path, access: Access, bytes: &[u8]| {
        let mut header = Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_uid(access.uid.into());
        header.set_gid(access.gid.into());
        header.set_mode(access.mode);
        header.set_mtime(1);
        builder.append_data(&mut header, name, bytes)
    };
    for member in members {
        append(&member.name, member.access, member.bytes)?;
    }
    // tar takes a stream that was cut between two members for a whole one.
    append(Path::new("whole"), Access { uid: 0, gid: 0, mode: 0o600 }, b"")?;
    builder.into_inner().map(Bytes::from)
}
