//! The serving shell: one `sh` that reads requests on its stdin and answers in frames.

mod frames;
mod identity;
mod launcher;
mod progress;
mod reader;
mod request;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, TryStreamExt, stream};
use tokio::sync::{SetOnce, mpsc};
use tokio::task::AbortHandle;

use crate::error::Error;
use crate::link::Pipes;
use crate::script::{Library, Reply, quote};
pub use identity::Identity;
pub(crate) use launcher::Launcher;
pub(crate) use progress::{Progress, RunningProcesses};
use reader::{Answer, Pending, Reader};
pub(crate) use request::{Kind, NO_JOURNAL, Request, only};

const SERVE: &str = include_str!("serve.sh");
pub(crate) static STOP: Library = Library::new("push-stop", include_str!("stop.sh"));

pub(crate) const CLOSED_BY_PUSH: &str = "push closed the connection";

/// What a serving shell is started with.
pub(crate) struct ShellOptions {
    pub(crate) state_folder: String,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_reply: usize,
    pub(crate) processes: Arc<RunningProcesses>,
}

pub(crate) struct Shell {
    requests: mpsc::UnboundedSender<(Arc<Request>, Answer)>,
    status: Arc<Status>,
    task: AbortHandle,
}

#[derive(Default)]
struct Status {
    identity: SetOnce<Identity>,
    end: SetOnce<Error>,
}

impl Shell {
    /// Returns at once: the first requests travel with the shell's own definitions.
    pub(crate) fn serve(pipes: Pipes, options: ShellOptions) -> Self {
        let mark = token();
        let folder = quote(&options.state_folder);
        let prelude = [
            b"{ push_mark=",
            mark.as_bytes(),
            b" push_folder=",
            &folder,
            b"\n",
            SERVE.as_bytes(),
            b"}\n",
        ];
        let prelude = prelude.concat();

        let (requests, queue) = mpsc::unbounded_channel();
        let (sent, pending) = mpsc::unbounded_channel::<Pending>();
        let (cue, cues) = mpsc::channel(1);
        let status = Arc::new(Status::default());
        let reader = Reader::new(&mark, options, status.clone(), cue);
        let end = status.clone();
        let task = tokio::spawn(async move {
            let error = tokio::select! {
                error = reader.read(pipes.output, pending) => error,
                error = writer::write(pipes.input, prelude, queue, sent, cues) => error,
            };
            let _ = end.end.set(error);
        });
        Self { requests, status, task: task.abort_handle() }
    }

    /// Queues the request now. It is sent even if the result is not awaited.
    pub(crate) fn send(
        &self,
        request: Arc<Request>,
    ) -> impl Future<Output = Result<Vec<Reply>, Error>> + use<> {
        self.replies_to(request).try_collect()
    }

    /// Like [`Self::send`], with each reply as it arrives.
    pub(crate) fn replies_to(
        &self,
        request: Arc<Request>,
    ) -> impl Stream<Item = Result<Reply, Error>> + use<> {
        let (answer, replies) = mpsc::unbounded_channel();
        let _ = self.requests.send((request, answer));
        stream::try_unfold((replies, self.status.clone()), |(mut replies, status)| async move {
            match replies.recv().await {
                Some(reply) => Ok(reply.map(|reply| (reply, (replies, status)))),
                None => Err(status.end.wait().await.clone()),
            }
        })
    }

    pub(crate) async fn identified(&self) -> Result<&Identity, Error> {
        tokio::select! {
            biased;
            identity = self.status.identity.wait() => Ok(identity),
            error = self.ended() => Err(error),
        }
    }

    pub(crate) fn identity(&self) -> Option<&Identity> {
        self.status.identity.get()
    }

    pub(crate) async fn ended(&self) -> Error {
        self.status.end.wait().await.clone()
    }

    pub(crate) fn end(&self) -> Option<&Error> {
        self.status.end.get()
    }

    pub(crate) fn close(&self) {
        let _ = self.status.end.set(Error::Lost(CLOSED_BY_PUSH.into()));
        self.task.abort();
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.close();
    }
}

/// Hexadecimal digits that nobody can guess.
pub(crate) fn token() -> String {
    hex::encode(rand::random::<[u8; 12]>())
}
