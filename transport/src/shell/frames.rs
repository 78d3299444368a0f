//! Telling frames from the output around them. A frame is the shell's secret mark and a line.

use bytes::{Buf, BytesMut};
use memchr::memmem;

use crate::error::Error;

/// Longer than any frame that a shell can write in one piece.
const LONGEST: usize = 4096;

pub(super) struct Frames {
    mark: Vec<u8>,
    unread: BytesMut,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Part {
    Output(BytesMut),
    Frame(BytesMut),
}

impl Frames {
    pub(super) fn new(mark: &str) -> Self {
        Self { mark: mark.into(), unread: BytesMut::new() }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// `None` until more is fed.
    pub(super) fn next(&mut self) -> Result<Option<Part>, Error> {
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
            return Ok(None);
        }
        let output =
            memmem::find(&self.unread, &self.mark).unwrap_or_else(|| self.before_partial_mark());
        if output > 0 {
            return Ok(Some(Part::Output(self.unread.split_to(output))));
        }
        match memchr::memchr(b'\n', &self.unread) {
            Some(end) if end <= LONGEST => {
                let frame = self.unread.split_to(end).split_off(self.mark.len());
                self.unread.advance(1);
                Ok(Some(Part::Frame(frame)))
            }
            None if self.unread.len() <= LONGEST => Ok(None),
            _ => Err(Error::Protocol("sent an overlong frame".into())),
        }
    }

    fn before_partial_mark(&self) -> usize {
        let length = self.unread.len();
        let earliest = length.saturating_sub(self.mark.len());
        (earliest..length)
            .find(|&start| self.mark.starts_with(&self.unread[start..]))
            .unwrap_or(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunk_borders_do_not_matter() {
        let stream = b"noise MAMARKreply 0\n\0\xffMAR\nMARKdone\nMARKprocess 1\n";
        for size in 1..=stream.len() {
            let mut frames = Frames::new("MARK");
            let (mut output, mut seen) = (Vec::new(), Vec::new());
            for chunk in stream.chunks(size) {
                frames.feed(chunk);
                while let Some(part) = frames.next().unwrap() {
                    match part {
                        Part::Output(bytes) => output.extend(bytes),
                        Part::Frame(frame) => {
                            seen.push((output.len(), String::from_utf8(frame.into()).unwrap()))
                        }
                    }
                }
            }
            assert_eq!(output, b"noise MA\0\xffMAR\n");
            assert_eq!(
                seen,
                [(8, "reply 0".into()), (14, "done".into()), (14, "process 1".into())]
            );
        }
    }

    #[test]
    fn a_frame_without_end_is_refused() {
        let mut frames = Frames::new("MARK");
        frames.feed(b"MARK");
        frames.feed(&[b'x'; LONGEST]);
        assert!(frames.next().is_err());
    }
}
