//! The two ends of a remote or local process, whatever carries them.

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures::Sink;
use futures::stream::BoxStream;

pub(crate) struct Pipes {
    pub(crate) input: Stdin,
    /// Dropping it disconnects.
    pub(crate) output: BoxStream<'static, PipeEvent>,
}

pub(crate) type Stdin = Pin<Box<dyn Sink<Bytes, Error = Closed> + Send>>;

/// A write failed. The output tells why.
pub(crate) struct Closed;

pub(crate) enum PipeEvent {
    Stdout(Bytes),
    Stderr(Bytes),
    /// The process ended, as described.
    Exit(String),
    /// The connection ended.
    Dropped,
    /// Not even the server has answered for this long.
    Silence(Duration),
}

/// The end of a process's output, for an error message.
#[derive(Clone, Default)]
pub(crate) struct OutputTail(Vec<u8>);

impl OutputTail {
    const KEPT: usize = 2048;

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(Self::KEPT)..]);
        self.0.drain(..self.0.len().saturating_sub(Self::KEPT));
    }

    pub(crate) fn remove(&mut self, word: &str) {
        self.0 = String::from_utf8_lossy(&self.0).replace(word, "").into_bytes();
    }

    /// `what`, followed by the output if there is any.
    pub(crate) fn explain(&self, what: &str) -> String {
        let text = String::from_utf8_lossy(&self.0);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        match lines.as_slice() {
            [] => what.to_owned(),
            lines => format!("{what}: {}", lines.join("; ")),
        }
    }
}
