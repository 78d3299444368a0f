//! A command's lines while it runs.
//!
//! They are read from the process's files by offset, so a request can be repeated on a new connection,
//! and nothing is lost or doubled. The process itself runs as it would with nobody following.

use std::time::Duration;

use memchr::{memmem, memrchr};
use tokio::sync::watch;
use tokio::time::sleep;

use super::DetachedProcess;
use super::capture::end_mark;
use crate::error::Error;
use crate::link::Backoff;
use crate::login::Login;
use crate::script::{Library, Output, Script};
use crate::shell::{Kind, Progress, Request};

pub(super) static FOLLOW: Library = Library::new("push-follow", include_str!("follow.sh"));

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

/// Receives whole lines. Only the last of a stream may lack its line break.
pub type Listener<'a> = &'a (dyn Fn(Stream, &[u8]) + Sync);

struct Follower {
    stream: Stream,
    /// How much the listener has received.
    delivered: usize,
    /// What has been read past that.
    unfinished: Vec<u8>,
    is_over: bool,
}

impl DetachedProcess<'_> {
    /// Like [`DetachedProcess::run`]. What `listener` receives adds up to the output.
    pub(crate) async fn run_followed(
        &mut self,
        holder: &str,
        listener: Listener<'_>,
    ) -> Result<Output, Error> {
        let mut followers = [Stream::Stdout, Stream::Stderr].map(|stream| Follower {
            stream,
            delivered: 0,
            unfinished: Vec::new(),
            is_over: false,
        });
        // The listener receives the last lines from the output, so that must not end earlier.
        self.output_limit = self.login.settings().max_output;
        let (login, id, progress) = (self.login, self.id.clone(), self.progress.clone());
        let following = async {
            // If following fails, the rest still comes with the output.
            let _ = follow(login, &id, progress, &mut followers, listener).await;
            std::future::pending().await
        };
        let output = tokio::select! {
            output = self.run(holder) => output?,
            never = following => never,
        };
        for (follower, whole) in followers.iter().zip([&output.stdout, &output.stderr]) {
            if let Some(rest) = whole.get(follower.delivered..).filter(|rest| !rest.is_empty()) {
                listener(follower.stream, rest);
            }
        }
        Ok(output)
    }
}

async fn follow(
    login: &Login,
    id: &str,
    mut progress: watch::Receiver<Progress>,
    followers: &mut [Follower; 2],
    listener: Listener<'_>,
) -> Result<(), Error> {
    let _ = progress.wait_for(|progress| !progress.runner.is_empty()).await;
    let (mark, limit) = (end_mark(id), login.settings().max_output);
    let (mut backoff, mut latest) = (Backoff::up_to(LONGEST_PAUSE), 0);
    loop {
        if latest < MOST_BYTES {
            sleep(backoff.next()).await;
        }
        let open: Vec<_> = followers.iter_mut().filter(|follower| !follower.is_over).collect();
        if open.is_empty() || progress.borrow().status.is_some() {
            return Ok(());
        }
        let scripts: Vec<_> = open
            .iter()
            .map(|follower| {
                read_on(id, follower.stream, follower.delivered + follower.unfinished.len())
            })
            .collect();
        let replies = login.send_retrying(Request::new(Kind::Ask, &scripts)?).await?;
        latest = replies.iter().map(|reply| reply.output.len()).max().unwrap_or_default();
        if latest > 0 {
            backoff = Backoff::up_to(LONGEST_PAUSE);
        }
        for (follower, reply) in open.into_iter().zip(replies) {
            follower.take(&reply.output, &mark, limit, listener);
        }
    }
}

/// Prints what a process has written to `stream` past `offset`.
pub(super) fn read_on(id: &str, stream: Stream, offset: usize) -> Script {
    let number = if stream == Stream::Stdout { "1" } else { "2" };
    // A file's first byte is the process's own.
    let (offset, blocks) = ((1 + offset).to_string(), BLOCKS.to_string());
    Script::call(&FOLLOW, "push_read_on").args([id, number, &offset, &blocks])
}

impl Follower {
    /// Stops at the mark of the command's exit, and at `limit`: the output decides about the rest.
    fn take(&mut self, bytes: &[u8], mark: &str, limit: usize, listener: Listener) {
        self.unfinished.extend(bytes);
        let marked = memmem::find(&self.unfinished, mark.as_bytes());
        let end = marked.unwrap_or(usize::MAX).min(limit - self.delivered);
        self.is_over = end <= self.unfinished.len();
        self.unfinished.truncate(end);
        if let Some(last) = memrchr(b'\n', &self.unfinished) {
            listener(self.stream, &self.unfinished[..=last]);
            self.unfinished.drain(..=last);
            self.delivered += last + 1;
        }
    }
}
