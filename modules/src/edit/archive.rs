//! A run of writes as one tar stream. It is unpacked beside the files and renamed into place, one
//! process for each folder, so each file is still either wholly old or wholly new.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use indexmap::IndexSet;
use itertools::Itertools;
use push_transport::{Identity, Input, Library, Script};
use tar::{Builder, Header};

use super::editor::EDIT;
use super::gzip;
use super::request::Step;
use crate::fs::{
    Access, Attributes, Condition, Content, Digest, Edit, Kind, Operation, bytes, temporary_name,
};
use crate::host::Host;

static ARCHIVE: Library = Library::new("edit-archive", include_str!("archive.sh"));

/// For fewer files, unpacking takes more processes than it saves.
const FEWEST_MEMBERS: usize = 8;
/// These bound the command line of `mv` and the memory for one archive.
const MOST_MEMBERS: usize = 2500;
const LARGEST_ARCHIVE: usize = 32 << 20;

struct Member<'e> {
    path: &'e Path,
    access: Access,
    attributes: &'e Attributes,
    bytes: &'e Bytes,
    /// Known for a file from the tree, which other hosts may need too.
    digest: Option<Digest>,
}

/// The step for the writes that `edits` starts with, if they are enough.
pub(super) fn step(host: &Host, edits: &[Edit]) -> Option<Step> {
    let mut size = 0;
    let members: Vec<Member> = (edits.iter().take(MOST_MEMBERS))
        .map_while(|edit| Member::new(edit, host.identity()))
        .take_while(|member| {
            size += member.bytes.len();
            size <= LARGEST_ARCHIVE
        })
        .collect();
    if members.len() < FEWEST_MEMBERS || !host.grains().has_tar() {
        return None;
    }
    let key = key(&members);
    // The name is in the stream, so hosts can share that only if they agree on it.
    let name = key.map_or_else(temporary_name, |key| format!(".push-{:.16}", key.to_hex()));
    let archive = match key {
        Some(key) => host.shared().archive(key, || build(&members, &name)),
        None => build(&members, &name),
    };
    let stages: IndexSet<PathBuf> = members.iter().map(|member| member.stage(&name)).collect();
    let folders = || stages.iter().map(|stage| bytes(stage));
    let (filter, input) = gzip::compress(host, Input::Bytes(archive.ok()?));
    let unpack = Script::call(&EDIT, filter).needing(&ARCHIVE).arg("unpack_stages");

    let mut stage = vec![unpack.args(folders()).input(input)];
    stage.extend(attribute_scripts(&members, &name));
    let commit = Script::call(&ARCHIVE, "distribute").needing(&EDIT).args(folders());
    Some(Step {
        edits: members.len(),
        stage,
        temporaries: Vec::from_iter(stages),
        ..Step::single(commit)
    })
}

/// Gives the unpacked files what a tar header cannot say.
fn attribute_scripts(members: &[Member], name: &str) -> Vec<Script> {
    let mut scripts = Vec::new();
    let inheriting = members.iter().filter(|member| member.inherits_mode()).collect_vec();
    if let Some(first) = inheriting.first() {
        let stages = inheriting.iter().map(|member| member.stage(name)).unique().collect_vec();
        let script =
            Script::call(&ARCHIVE, "inherit_modes").arg(format!("{:o}", first.access.mode));
        scripts.push(script.args(stages.iter().map(|stage| bytes(stage))));
    }
    let replaced = members.iter().filter(|member| member.copies_attributes());
    for (stage, members) in replaced.into_group_map_by(|member| member.stage(name)) {
        let paths = members.iter().map(|member| bytes(member.path));
        let script = Script::call(&EDIT, "copy_attributes").args(paths);
        scripts.push(script.arg(bytes(&stage.join("files"))));
    }
    scripts
}

impl<'e> Member<'e> {
    fn new(edit: &'e Edit, identity: &Identity) -> Option<Self> {
        let Operation::Write { content, access, attributes, folder } = &edit.operation else {
            return None;
        };
        let tar_can_own = identity.uid == 0
            || [(access.uid, access.gid), (identity.uid, folder.new_gid)]
                == [(identity.uid, identity.gid); 2];
        let cp_suffices = match attributes {
            Attributes::Of { path, has_access } => *has_access && *path == edit.path,
            _ => true,
        };
        let replaces_other_kind = edit.checks.iter().any(|check| {
            check.path == edit.path
                && matches!(check.condition, Condition::Kind(Some(kind)) if kind != Kind::File)
        });
        let digest = match content {
            Content::Local(file) => file.known_digest().cloned().and_then(Result::ok),
            _ => None,
        };
        let bytes =
            content.bytes().filter(|_| tar_can_own && cp_suffices && !replaces_other_kind)?;
        Some(Self { path: &edit.path, access: *access, attributes, bytes, digest })
    }

    fn inherits_mode(&self) -> bool {
        matches!(self.attributes, Attributes::NewWithDefaultMode)
    }

    fn copies_attributes(&self) -> bool {
        matches!(self.attributes, Attributes::Of { .. })
    }

    /// Files whose mode is up to their folder are staged apart from the others.
    fn stage(&self, name: &str) -> PathBuf {
        self.path.with_file_name(format!("{name}-{}", u8::from(self.inherits_mode())))
    }
}

/// What identifies an archive, unless it was rendered for one host and is not worth keeping.
fn key(members: &[Member]) -> Option<Digest> {
    let describe = |m: &Member| Some(format!("{:?}", (m.path, m.access, m.attributes, m.digest?)));
    Some(Digest::of(members.iter().map(describe).collect::<Option<String>>()?.as_bytes()))
}

fn build(members: &[Member], name: &str) -> io::Result<Bytes> {
    let mut builder = Builder::new(Vec::new());
    let mut append = |path: PathBuf, access: Access, bytes: &[u8]| {
        let mut header = Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_uid(access.uid.into());
        header.set_gid(access.gid.into());
        header.set_mode(access.mode);
        header.set_mtime(1);
        builder.append_data(&mut header, path.strip_prefix("/").unwrap_or(&path), bytes)
    };
    for member in members {
        let path =
            member.stage(name).join("files").join(member.path.file_name().unwrap_or_default());
        // `cp` must be able to open the file, and then sets its mode.
        let mode = if member.copies_attributes() { 0o600 } else { member.access.mode };
        append(path, Access { mode, ..member.access }, member.bytes)?;
    }
    // tar takes a stream that was cut between two members for a whole one.
    if let Some(first) = members.first() {
        append(first.stage(name).join("whole"), Access { mode: 0o600, ..first.access }, b"")?;
    }
    builder.into_inner().map(Bytes::from)
}
