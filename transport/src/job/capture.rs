//! Finding a command's output between the marks that its job wrote around it.

use memchr::memmem;

/// The most that `push_deliver` sends.
const DELIVERED: usize = 8192;

pub(super) struct Marks {
    head: String,
    end: String,
}

/// One stream, whole or not.
pub(super) struct Capture {
    pub(super) bytes: Vec<u8>,
    /// Whether it holds all that was written before the command exited.
    pub(super) whole: bool,
}

impl Marks {
    pub(super) fn new(id: &str) -> Self {
        Self {
            head: format!("<{id}>"),
            end: format!("</{id}>"),
        }
    }

    /// What follows the end mark came from the command's children. It is kept if they are `done`,
    /// as a `tee` behind the command is, and dropped if they are still at it, as a daemon is.
    pub(super) fn capture(&self, mut bytes: Vec<u8>, done: bool) -> Capture {
        if bytes.starts_with(self.head.as_bytes()) {
            bytes.drain(..self.head.len());
        }
        let end = memmem::rfind(&bytes, self.end.as_bytes());
        match end {
            Some(end) if done => drop(bytes.drain(end..end + self.end.len())),
            Some(end) => bytes.truncate(end),
            None => {}
        }
        Capture {
            bytes,
            whole: end.is_some(),
        }
    }

    /// Splits what was delivered into the two files, if it is all of them.
    pub(super) fn split(&self, both: &[u8]) -> Option<[Vec<u8>; 2]> {
        let heads: Vec<_> = memmem::find_iter(both, self.head.as_bytes()).collect();
        match heads[..] {
            [0, second] if both.len() < DELIVERED => {
                Some([both[..second].to_vec(), both[second..].to_vec()])
            }
            _ => None,
        }
    }
}
