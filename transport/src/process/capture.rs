//! Finding a command's output before the mark that its runner wrote when it exited.

use memchr::memmem;

pub(super) struct Capture {
    pub(super) bytes: Vec<u8>,
    /// Whether it holds all that was written before the command exited.
    pub(super) whole: bool,
}

impl Capture {
    /// What follows the mark came from the command's children. It is kept if they are `done`,
    /// as a `tee` behind the command is, and dropped if they are still at it, as a daemon is.
    pub(super) fn new(mut bytes: Vec<u8>, id: &str, done: bool) -> Self {
        let mark = end_mark(id);
        let end = memmem::rfind(&bytes, mark.as_bytes());
        match end {
            Some(end) if done => drop(bytes.drain(end..end + mark.len())),
            Some(end) => bytes.truncate(end),
            None => {}
        }
        Self { bytes, whole: end.is_some() }
    }
}

/// What a process's runner writes to both streams when the command has exited.
pub(super) fn end_mark(id: &str) -> String {
    format!("</{id}>")
}

/// Drops the byte that a process writes to each of its files to see whether there is room.
pub(super) fn contents(mut file: Vec<u8>) -> Vec<u8> {
    file.drain(..file.len().min(1));
    file
}
