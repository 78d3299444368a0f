//! Turning edits into scripts, with as few processes as their order allows.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::{Input, Library, Reply, Script};

use super::{Access, Edit, Folder, Operation, archive};
use crate::Host;
use crate::content::Content;

pub(super) static EDIT: Library = Library::new("edit", include_str!("edit.sh"));

/// Up to this size, text is written by the shell itself.
const LARGEST_TEXT: usize = 48 << 10;
const PATHS_PER_PROCESS: usize = 400;
/// The bits that a file can be created with.
const READ_WRITE: u32 = 0o666;

/// A name for something that push keeps in a folder for a moment.
pub(crate) fn temporary_name() -> String {
    format!(".push-{:016x}", fastrand::u64(..))
}

/// Writes the scripts of one request.
pub struct Editor<'h> {
    host: &'h Host,
    temporary: String,
}

impl<'h> Editor<'h> {
    pub fn new(host: &'h Host) -> Self {
        Self { host, temporary: temporary_name() }
    }

    pub fn scripts(&self, mut edits: &[Edit]) -> Vec<Script> {
        let mut scripts = Vec::new();
        while let Some(first) = edits.first() {
            let (script, count) = archive::script(self.host, &self.temporary, edits)
                .unwrap_or_else(|| self.script(first, edits));
            scripts.push(script);
            edits = &edits[count..];
        }
        scripts
    }

    /// Why the scripts of some edits did not all succeed, if they did not.
    pub fn failure(replies: &[Reply]) -> Option<String> {
        let done = replies.iter().position(|reply| !reply.succeeded())?;
        let mut reason = match replies[done].text().trim() {
            "" => format!("the change failed with status {}", replies[done].status),
            complaint => complaint.to_owned(),
        };
        if reason.ends_with("resource busy") {
            reason.push_str("\nA mounted file cannot be replaced; set `in_place: True`.");
        }
        if done > 0 {
            reason.push_str("\nSome of this state's changes were made before that.");
        }
        Some(reason)
    }

    /// The script for the first of `edits` and those like it that follow, and their number.
    fn script(&self, first: &Edit, edits: &[Edit]) -> (Script, usize) {
        let path = bytes(&first.path);
        let alone = match &first.operation {
            Operation::Write { content, access, folder } => {
                self.replace(&first.path, content, *access, *folder)
            }
            Operation::Overwrite { content } => {
                fill(Script::call(&EDIT, "overwrite_file").arg(path), content, &first.path)
            }
            Operation::Link { target } => {
                Script::program("ln").args([b"-sfn", &b"--"[..], bytes(target), path])
            }
            Operation::MoveFrom { source } => {
                Script::call(&EDIT, "move_entry").args([bytes(source), path])
            }
            operation => {
                let utility = utility(operation);
                let alike =
                    edits.iter().take_while(|edit| self::utility(&edit.operation) == utility);
                let paths: Vec<_> = alike.take(PATHS_PER_PROCESS).map(|e| bytes(&e.path)).collect();
                let (program, options) = utility;
                return (
                    Script::program(program).args(options).arg("--").args(&paths),
                    paths.len(),
                );
            }
        };
        (alone, 1)
    }

    fn replace(&self, path: &Path, content: &Content, access: Access, folder: Folder) -> Script {
        let identity = self.host.identity();
        let needs_no_process = (access.uid, access.gid) == (identity.uid, folder.new_gid)
            && access.mode & !READ_WRITE == 0;
        // Otherwise nobody may open the file until it has its owner.
        let mask = if needs_no_process { 0o777 & !access.mode } else { 0o777 };
        let temporary = path.with_file_name(&self.temporary);
        let script = Script::call(&EDIT, "replace_file")
            .args([bytes(path), bytes(&temporary)])
            .args([format!("{:o}", access.mode), format!("{}:{}", access.uid, access.gid)])
            .args([format!("{mask:03o}"), format!("{:03o}", identity.umask)]);
        fill(script, content, &temporary)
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

/// Ends `script` with the writer that prints `content` into `file`.
fn fill(script: Script, content: &Content, file: &Path) -> Script {
    let input = match (content, content.bytes()) {
        (Content::OnHost { path, .. }, _) => return script.args([b"cat", &b"--"[..], bytes(path)]),
        (_, Some(text)) if is_short_text(text) => return script.arg("from_text").arg(text),
        (Content::Local(local), None) => Input::File(local.path.clone()),
        (_, bytes) => Input::Bytes(bytes.cloned().unwrap_or_default()),
    };
    script.arg("from_input").arg(content.size().to_string()).arg(bytes(file)).input(input)
}

fn is_short_text(bytes: &[u8]) -> bool {
    bytes.len() <= LARGEST_TEXT && !bytes.contains(&0) && str::from_utf8(bytes).is_ok()
}

pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
