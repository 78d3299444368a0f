//! Turning edits into scripts, with as few processes as their order allows.

use std::collections::HashSet;
use std::path::Path;

use push_transport::{Input, Library, Script};

use super::request::{EditRequest, Step};
use super::{archive, gzip, recording};
use crate::facts::is_kernel_file;
use crate::fs::{
    Access, Attributes, Content, Edit, Folder, Operation, PATHS_PER_PROCESS, bytes, temporary_name,
};
use crate::host::Host;
use crate::host::record::Turn;

pub(super) static EDIT: Library = Library::new("edit", include_str!("edit.sh"));

/// Up to this size, text is written by the shell itself.
const LARGEST_TEXT: usize = 48 << 10;
/// The bits that a file can be created with.
const READ_WRITE: u32 = 0o666;

/// Writes the scripts of one request.
pub struct Editor<'h> {
    host: &'h Host,
    temporary: String,
}

impl<'h> Editor<'h> {
    pub fn new(host: &'h Host) -> Self {
        Self { host, temporary: temporary_name() }
    }

    pub fn request(&self, edits: &[Edit]) -> EditRequest {
        self.request_in_turns(edits, &vec![self.host.turn().cloned(); edits.len()])
    }

    /// For the edits of several states. `turns` has the turn of each edit.
    pub fn request_in_turns(&self, mut edits: &[Edit], turns: &[Option<Turn>]) -> EditRequest {
        let (mut request, mut turns) = (EditRequest::default(), turns.iter().map(Option::as_ref));
        while let Some(first) = edits.first() {
            let step = archive::step(self.host, edits).unwrap_or_else(|| self.step(first, edits));
            let own;
            (own, edits) = edits.split_at(step.edits);
            request.push(recording::record(self.host, step, own.iter().zip(&mut turns)), own);
        }
        request
    }

    /// The step for the first of `edits` and those like it that follow.
    fn step(&self, first: &Edit, edits: &[Edit]) -> Step {
        let path = bytes(&first.path);
        let call = |function| Script::call(&EDIT, function);
        Step::single(match &first.operation {
            Operation::Write { content, access, attributes, folder } => {
                return self.replace(&first.path, content, *access, attributes, *folder);
            }
            Operation::Overwrite { content } if is_kernel_file(&first.path) => {
                self.fill(call("write_kernel_file").arg(path), content)
            }
            Operation::Overwrite { content } => return self.overwrite(&first.path, content),
            Operation::Append { content, old_size } => {
                call("append_file").arg(path).arg(old_size.to_string()).arg(&content[*old_size..])
            }
            Operation::Link { target } => {
                Script::program("ln").args([b"-sfn", &b"--"[..], bytes(target), path])
            }
            Operation::CopyFrom { source, .. } => return self.copy(source, &first.path),
            Operation::RemoveFolder => call("remove_folder").arg(path),
            Operation::MoveFrom { source } => {
                call("move_entry").args([bytes(source), path]).arg(temporary_name())
            }
            operation => {
                let utility = utility(operation);
                let mut edited = HashSet::new();
                // All the preconditions of a step are tested before it.
                let alike = edits.iter().take_while(|edit| {
                    let awaits_step = edit.checks.iter().any(|check| edited.contains(&check.path));
                    edited.insert(&edit.path);
                    !awaits_step && self::utility(&edit.operation) == utility
                });
                let paths: Vec<_> = alike.take(PATHS_PER_PROCESS).map(|e| bytes(&e.path)).collect();
                let (program, options) = utility;
                let script = Script::program(program).args(options).arg("--").args(&paths);
                return Step { edits: paths.len(), ..Step::single(script) };
            }
        })
    }

    fn replace(
        &self,
        path: &Path,
        content: &Content,
        access: Access,
        attributes: &Attributes,
        folder: Folder,
    ) -> Step {
        let identity = self.host.identity();
        let temporary = path.with_file_name(&self.temporary);
        let (call, temp) = (|function| Script::call(&EDIT, function), bytes(&temporary));
        let (owner, mode) =
            (format!("{}:{}", access.uid, access.gid), format!("{:o}", access.mode));
        let is_created_owned = (access.uid, access.gid) == (identity.uid, folder.new_gid);
        let (mask, finish) = match attributes {
            Attributes::NewWithDefaultMode => {
                let function = if is_created_owned { "confirm_access" } else { "set_access" };
                (identity.umask, call(function).arg(temp).arg(owner).arg(""))
            }
            Attributes::New if is_created_owned && access.mode & !READ_WRITE == 0 => {
                (0o777 & !access.mode, call("confirm_access").arg(temp).args([owner, mode]))
            }
            // Nobody may open the file until it has its owner.
            Attributes::New => (0o777, call("set_access").arg(temp).args([owner, mode])),
            Attributes::Of { path, has_access: true } => {
                (0o177, call("copy_attributes").args([bytes(path), temp]))
            }
            Attributes::Of { path, .. } => {
                (0o177, call("adapt_attributes").args([bytes(path), temp]).args([owner, mode]))
            }
        };
        let masks = [mask, identity.umask].map(|mask| format!("{mask:03o}"));
        let old = path.with_file_name(format!("{}.old", self.temporary));
        let is_new = !matches!(attributes, Attributes::Of { .. });
        let commit = call(if is_new { "put_new_in_place" } else { "put_in_place" }).args([
            temp,
            bytes(path),
            bytes(&old),
        ]);
        Step {
            stage: vec![self.fill(call("stage_file").arg(temp).args(masks), content), finish],
            temporaries: vec![path.with_file_name(format!("{}.d", self.temporary)), temporary],
            ..Step::single(commit)
        }
    }

    fn copy(&self, source: &Path, path: &Path) -> Step {
        let folder = path.with_file_name(temporary_name());
        let [copy, old] = ["new", "old"].map(|name| folder.join(name));
        let commit = Script::call(&EDIT, "put_copy_in_place")
            .args([&copy, path, &old].map(|it: &Path| bytes(it)));
        Step {
            stage: vec![Script::call(&EDIT, "stage_copy").args([bytes(source), bytes(&copy)])],
            temporaries: vec![folder],
            ..Step::single(commit)
        }
    }

    /// Ends `script` with the writer that prints `content`.
    fn fill(&self, script: Script, content: &Content) -> Script {
        let input = match (content, content.bytes()) {
            (Content::OnHost { path, .. }, _) => {
                return script.args([b"cat", &b"--"[..], bytes(path)]);
            }
            (_, Some(text)) if is_short_text(text) && self.host.gzip.is_none() => {
                return script.arg("from_text").arg(text);
            }
            (Content::Local(local), None) => Input::File(local.path.clone()),
            (_, bytes) => Input::Bytes(bytes.cloned().unwrap_or_default()),
        };
        let (filter, input) = gzip::compress(self.host, input);
        script.args([filter, "from_input", &content.size().to_string()]).input(input)
    }

    fn overwrite(&self, path: &Path, content: &Content) -> Step {
        let name = temporary_name();
        let call = |function| Script::call(&EDIT, function).arg(bytes(path)).arg(&name);
        Step {
            stage: vec![self.fill(call("stage_overwrite"), content)],
            temporaries: vec![path.with_file_name(&name), Path::new("/tmp").join(&name)],
            ..Step::single(call("overwrite_file"))
        }
    }
}

/// The utility and options for an operation that can take many paths at once.
fn utility(operation: &Operation) -> (&'static str, Vec<String>) {
    // With fewer than five digits, GNU keeps a folder's set-id bits.
    let octal = |mode: &u32| format!("{mode:05o}");
    match operation {
        Operation::MakeFolder { mode: None } => ("mkdir", vec!["-p".into()]),
        Operation::MakeFolder { mode: Some(mode) } => ("mkdir", vec!["-pm".into(), octal(mode)]),
        Operation::Mode { mode } => ("chmod", vec![octal(mode)]),
        Operation::Own { uid, gid } => {
            let user = uid.map(|uid| uid.to_string()).unwrap_or_default();
            let group = gid.map(|gid| format!(":{gid}")).unwrap_or_default();
            ("chown", vec!["-h".into(), user + &group])
        }
        Operation::Remove => ("rm", vec!["-rf".into()]),
        _ => ("", Vec::new()),
    }
}

/// Whether these bytes can travel as an argument.
pub(super) fn is_short_text(bytes: &[u8]) -> bool {
    bytes.len() <= LARGEST_TEXT && !bytes.contains(&0) && str::from_utf8(bytes).is_ok()
}
