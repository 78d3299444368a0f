//! A command's lines while it runs.
//!
//! They are read from the job's files by offset, so a request can be repeated on a new connection,
//! and nothing is lost or doubled. The job itself runs as it would with nobody following.

use std::time::Duration;

use memchr::{memmem, memrchr};
use tokio::sync::watch;
use tokio::time::sleep;

use super::capture::end_mark;
use super::{Job, Progress};
use crate::login::Login;
use crate::shell::{Kind, Request};
use crate::turn::Backoff;
use crate::{Error, Library, Output, Script};

pub(super) static FOLLOW: Library = Library::new("push-follow", include_str!("../sh/follow.sh"));

const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const BLOCKS: usize = 16;
/// The most that one read gives.
pub(super) const MOST_BYTES: usize = BLOCKS << 16;

/// One of a command's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Hears whole lines. Only the last of a stream may lack its line break.
pub type Listener<'a> = &'a (dyn Fn(Stream, &[u8]) + Sync);

struct Tail {
    stream: Stream,
    /// How much the listener has heard.
    told: usize,
    /// What has been read past that.
    unfinished: Vec<u8>,
    is_over: bool,
}

impl Job<'_> {
    /// Like [`Job::run`]. What `listener` hears adds up to the output.
    pub(crate) async fn run_followed(
        &mut self,
        holder: &str,
        listener: Listener<'_>,
    ) -> Result<Output, Error> {
        let mut tails = [Stream::Stdout, Stream::Stderr].map(|stream| Tail {
            stream,
            told: 0,
            unfinished: Vec::new(),
            is_over: false,
        });
        // The listener hears the last lines from the output, so that must not end earlier.
        self.output_limit = self.login.settings().max_output;
        let (login, id, progress) = (self.login, self.id.clone(), self.progress.clone());
        let following = async {
            // If following fails, the job has the last word, and the rest comes with its output.
            let _ = follow(login, &id, progress, &mut tails, listener).await;
            std::future::pending().await
        };
        let output = tokio::select! {
            output = self.run(holder) => output?,
            never = following => never,
        };
        for (tail, whole) in tails.iter().zip([&output.stdout, &output.stderr]) {
            if let Some(rest) = whole.get(tail.told..).filter(|rest| !rest.is_empty()) {
                listener(tail.stream, rest);
            }
        }
        Ok(output)
    }
}

async fn follow(
    login: &Login,
    id: &str,
    mut progress: watch::Receiver<Progress>,
    tails: &mut [Tail; 2],
    listener: Listener<'_>,
) -> Result<(), Error> {
    let _ = progress.wait_for(|progress| !progress.runner.is_empty()).await;
    let (mark, limit) = (end_mark(id), login.settings().max_output);
    let (mut backoff, mut latest) = (Backoff::up_to(LONGEST_PAUSE), 0);
    loop {
        if latest < MOST_BYTES {
            sleep(backoff.next()).await;
        }
        let open: Vec<_> = tails.iter_mut().filter(|tail| !tail.is_over).collect();
        if open.is_empty() || progress.borrow().status.is_some() {
            return Ok(());
        }
        let scripts: Vec<_> = open
            .iter()
            .map(|tail| read_on(id, tail.stream, tail.told + tail.unfinished.len()))
            .collect();
        let replies = login.repeat(Request::new(Kind::Ask, &scripts)?).await?;
        latest = replies.iter().map(|reply| reply.output.len()).max().unwrap_or_default();
        if latest > 0 {
            backoff = Backoff::up_to(LONGEST_PAUSE);
        }
        for (tail, reply) in open.into_iter().zip(replies) {
            tail.take(&reply.output, &mark, limit, listener);
        }
    }
}

/// Prints what a job has written to `stream` past `offset`.
pub(super) fn read_on(id: &str, stream: Stream, offset: usize) -> Script {
    let number = if stream == Stream::Stdout { "1" } else { "2" };
    // A file's first byte is the job's own.
    let (offset, blocks) = ((1 + offset).to_string(), BLOCKS.to_string());
    Script::call(&FOLLOW, "push_read_on").args([id, number, &offset, &blocks])
}

impl Tail {
    /// Stops at the mark of the command's exit, and at `limit`: the output decides about the rest.
    fn take(&mut self, bytes: &[u8], mark: &str, limit: usize, listener: Listener) {
        self.unfinished.extend(bytes);
        let marked = memmem::find(&self.unfinished, mark.as_bytes());
        let end = marked.unwrap_or(usize::MAX).min(limit - self.told);
        self.is_over = end <= self.unfinished.len();
        self.unfinished.truncate(end);
        if let Some(last) = memrchr(b'\n', &self.unfinished) {
            listener(self.stream, &self.unfinished[..=last]);
            self.unfinished.drain(..=last);
            self.told += last + 1;
        }
    }
}
