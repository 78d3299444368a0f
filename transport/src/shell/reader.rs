//! Matches what the shell sends to the requests that wait for it. The host is not trusted.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use super::frames::{Frames, Part};
use super::{Identity, Kind, NO_JOURNAL, Request, Status, Terms};
use crate::job::Board;
use crate::wire::{Heard, Tail};
use crate::{Error, Reply};

/// A request that has been sent.
pub(super) struct Pending {
    request: Arc<Request>,
    replies: Vec<Reply>,
    answer: oneshot::Sender<Vec<Reply>>,
}

impl Pending {
    pub(super) fn new(request: Arc<Request>, answer: oneshot::Sender<Vec<Reply>>) -> Self {
        Self { request, replies: Vec::new(), answer }
    }

    fn is_complete(&self) -> bool {
        let decisive = &self.request.decisive;
        let stopped = self.replies.last().is_some_and(|last| {
            last.status == NO_JOURNAL || (!last.succeeded() && decisive[self.replies.len() - 1])
        });
        stopped || self.replies.len() == decisive.len()
    }
}

pub(super) struct Reader {
    frames: Frames,
    waiting: VecDeque<Pending>,
    /// Of the script that is running.
    output: Vec<u8>,
    /// Bytes of output for the request that is running.
    received: usize,
    /// What the login printed before the shell began, and on stderr.
    noise: Tail,
    began: bool,
    max_reply: usize,
    idle_timeout: Duration,
    jobs: Arc<Board>,
    status: Arc<Status>,
    /// Tells the writer whether to stream the next input or to skip it.
    cue: mpsc::Sender<bool>,
}

impl Reader {
    pub(super) fn new(
        mark: &str,
        terms: Terms<'_>,
        status: Arc<Status>,
        cue: mpsc::Sender<bool>,
    ) -> Self {
        Self {
            frames: Frames::new(mark),
            waiting: VecDeque::new(),
            output: Vec::new(),
            received: 0,
            noise: Tail::default(),
            began: false,
            max_reply: terms.max_reply,
            idle_timeout: terms.idle_timeout,
            jobs: terms.jobs,
            status,
            cue,
        }
    }

    /// Reads until the shell or the link ends, and says why it did.
    pub(super) async fn read(
        mut self,
        mut wire: BoxStream<'static, Heard>,
        mut sent: mpsc::UnboundedReceiver<Pending>,
    ) -> Error {
        let mut since = Instant::now();
        loop {
            let probed = !self.greeted()
                || self.waiting.front().is_some_and(|first| first.request.kind == Kind::Probe);
            tokio::select! {
                biased;
                Some(pending) = sent.recv() => {
                    if self.waiting.is_empty() {
                        since = Instant::now();
                    }
                    self.waiting.push_back(pending);
                }
                heard = wire.next() => {
                    if let Err(error) = self.hear(heard.unwrap_or(Heard::Dropped)) {
                        return error;
                    }
                    if self.began {
                        since = Instant::now();
                    }
                }
                () = sleep(self.idle_timeout.saturating_sub(since.elapsed())), if probed => {
                    return self.hung();
                }
            }
        }
    }

    fn greeted(&self) -> bool {
        self.status.identity.initialized()
    }

    fn hung(&self) -> Error {
        if self.greeted() {
            return Error::Silent(self.idle_timeout);
        }
        Error::NoShell(
            self.noise.explain(&format!("waited {:?} (--idle-timeout)", self.idle_timeout)),
        )
    }

    fn hear(&mut self, heard: Heard) -> Result<(), Error> {
        match heard {
            Heard::Stdout(bytes) => self.frames.feed(&bytes),
            Heard::Stderr(bytes) => self.noise.push(&bytes),
            Heard::Exit(how) if self.greeted() => {
                return Err(Error::Lost(format!("the serving shell ended ({how})")));
            }
            Heard::Exit(how) => return Err(Error::NoShell(self.noise.explain(&how))),
            Heard::Dropped => return Err(Error::Lost("the connection dropped".into())),
            Heard::Silence(limit) => return Err(Error::Silent(limit)),
        }
        while let Some(part) = self.frames.next()? {
            match part {
                Part::Output(bytes) => self.take_output(&bytes)?,
                Part::Frame(frame) => {
                    self.take_frame(&frame)
                        .ok_or_else(|| Error::Protocol("sent a frame out of turn".into()))?;
                }
            }
        }
        Ok(())
    }

    fn take_output(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !self.began {
            self.noise.push(bytes);
            return Ok(());
        }
        self.received += bytes.len();
        if self.received > self.max_reply {
            return Err(Error::Protocol(format!(
                "answered one request with more than {} bytes (four times --max-output)",
                self.max_reply
            )));
        }
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn take_frame(&mut self, frame: &[u8]) -> Option<()> {
        if let Some(news) = frame.strip_prefix(b"job ") {
            return self.jobs.post(news);
        }
        let frame = str::from_utf8(frame).ok()?;
        match frame.split_once(' ').unwrap_or((frame, "")) {
            ("hello", "") if !self.began => self.began = true,
            ("identity", "") => {
                self.status
                    .identity
                    .set(Identity::parse(&std::mem::take(&mut self.output))?)
                    .ok()?;
            }

            ("ready", "") => self.cue.try_send(true).ok()?,
            ("skip", "") => self.cue.try_send(false).ok()?,
            ("reply", status) => {
                let request = self.waiting.front_mut().filter(|request| !request.is_complete())?;
                request.replies.push(Reply {
                    status: status.parse().ok()?,
                    output: std::mem::take(&mut self.output),
                });
            }
            ("done", "") => {
                let request = self.waiting.pop_front().filter(Pending::is_complete)?;
                self.received = 0;
                self.output.clear();
                let _ = request.answer.send(request.replies);
            }
            _ => return None,
        }
        Some(())
    }
}
