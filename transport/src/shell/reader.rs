//! Matches what the shell sends to the requests that wait for it. The host is not trusted.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::frames::{Frames, Part};
use super::{Identity, Kind, NO_JOURNAL, Request, ShellOptions, Status};
use crate::error::Error;
use crate::link::{OutputTail, PipeEvent};
use crate::script::Reply;

/// Takes each reply to a request, and `None` at its end.
pub(super) type Answer = mpsc::UnboundedSender<Option<Reply>>;

/// A request that has been sent.
pub(super) struct Pending {
    request: Arc<Request>,
    replies: usize,
    is_stopped: bool,
    answer: Answer,
}

impl Pending {
    pub(super) fn new(request: Arc<Request>, answer: Answer) -> Self {
        Self { request, replies: 0, is_stopped: false, answer }
    }

    fn is_complete(&self) -> bool {
        self.is_stopped || self.replies == self.request.decisive.len()
    }

    fn add(&mut self, reply: Reply) {
        let is_decisive = self.request.decisive[self.replies];
        self.is_stopped = reply.status == NO_JOURNAL || (is_decisive && !reply.succeeded());
        self.replies += 1;
        let _ = self.answer.send(Some(reply));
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
    noise: OutputTail,
    began: bool,
    options: ShellOptions,
    status: Arc<Status>,
    /// Tells the writer whether to stream the next input or to skip it.
    input_wanted: mpsc::Sender<bool>,
}

impl Reader {
    pub(super) fn new(
        mark: &str,
        options: ShellOptions,
        status: Arc<Status>,
        input_wanted: mpsc::Sender<bool>,
    ) -> Self {
        Self {
            frames: Frames::new(mark),
            waiting: VecDeque::new(),
            output: Vec::new(),
            received: 0,
            noise: OutputTail::default(),
            began: false,
            options,
            status,
            input_wanted,
        }
    }

    /// Reads until the shell or the link ends, and says why it did.
    pub(super) async fn read(
        mut self,
        mut pipes: BoxStream<'static, PipeEvent>,
        mut sent: mpsc::UnboundedReceiver<Pending>,
    ) -> Error {
        let mut since = Instant::now();
        loop {
            let probed = !self.identified()
                || self.waiting.front().is_some_and(|first| first.request.kind == Kind::Probe);
            tokio::select! {
                biased;
                Some(pending) = sent.recv() => {
                    if self.waiting.is_empty() {
                        since = Instant::now();
                    }
                    self.waiting.push_back(pending);
                }
                event = pipes.next() => {
                    if let Err(error) = self.handle(event.unwrap_or(PipeEvent::Dropped)) {
                        return error;
                    }
                    if self.began {
                        since = Instant::now();
                    }
                }
                () = sleep(self.options.idle_timeout.saturating_sub(since.elapsed())), if probed => {
                    return self.hung();
                }
            }
        }
    }

    fn identified(&self) -> bool {
        self.status.identity.initialized()
    }

    fn hung(&self) -> Error {
        if self.identified() {
            return Error::Silent(self.options.idle_timeout);
        }
        Error::NoShell(
            self.noise.explain(&format!("waited {:?} (--idle-timeout)", self.options.idle_timeout)),
        )
    }

    fn handle(&mut self, event: PipeEvent) -> Result<(), Error> {
        match event {
            PipeEvent::Stdout(bytes) => self.frames.feed(&bytes),
            PipeEvent::Stderr(bytes) => self.noise.push(&bytes),
            PipeEvent::Exit(how) if self.identified() => {
                return Err(Error::Lost(format!("the serving shell ended ({how})")));
            }
            PipeEvent::Exit(how) => return Err(Error::NoShell(self.noise.explain(&how))),
            PipeEvent::Dropped => return Err(Error::Lost("the connection dropped".into())),
            PipeEvent::Silence(limit) => return Err(Error::Silent(limit)),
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
        if self.received > self.options.max_reply {
            return Err(Error::Protocol(format!(
                "answered one request with more than {} bytes (four times --max-output)",
                self.options.max_reply
            )));
        }
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn take_frame(&mut self, frame: &[u8]) -> Option<()> {
        if let Some(frame) = frame.strip_prefix(b"process ") {
            return self.options.processes.update(frame);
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
            ("ready", "") => self.input_wanted.try_send(true).ok()?,
            ("skip", "") => self.input_wanted.try_send(false).ok()?,
            ("reply", status) => {
                let request = self.waiting.front_mut().filter(|request| !request.is_complete())?;
                request.add(Reply {
                    status: status.parse().ok()?,
                    output: std::mem::take(&mut self.output),
                });
            }
            ("done", "") => {
                let request = self.waiting.pop_front().filter(Pending::is_complete)?;
                self.received = 0;
                self.output.clear();
                let _ = request.answer.send(None);
            }
            _ => return None,
        }
        Some(())
    }
}
