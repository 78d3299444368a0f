//! Processes on the controller.

use std::io;
use std::process::Stdio;

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, sink, stream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::pipes::{Closed, PipeEvent, Pipes};
use crate::config::credentials;
use crate::error::Error;

pub(crate) struct Process {
    pub(crate) child: Child,
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
    pub(crate) stderr: ChildStderr,
}

/// `/bin/sh` on the controller, without push's credentials in its environment.
pub fn local_shell() -> std::process::Command {
    let mut shell = std::process::Command::new("/bin/sh");
    for name in credentials::VARIABLES {
        shell.env_remove(name);
    }
    shell
}

/// Runs shell text in a process group of its own, which a terminal's Ctrl-C misses.
pub(crate) fn spawn(text: &str, kill_on_drop: bool) -> io::Result<Process> {
    let mut child = Command::from(local_shell())
        .args(["-c", text])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(kill_on_drop)
        .spawn()?;
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => Ok(Process { child, stdin, stdout, stderr }),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

pub(crate) fn open(command: &str) -> Result<Pipes, Error> {
    let Process { mut child, stdin, stdout, stderr } = spawn(command, false)
        .map_err(|error| Error::Unreachable(format!("cannot start /bin/sh: {error}")))?;
    let input = sink::unfold(stdin, |mut stdin, bytes: Bytes| async move {
        stdin.write_all(&bytes).await.map(|()| stdin).map_err(|_| Closed)
    });
    let exit = stream::once(async move {
        PipeEvent::Exit(
            child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string()),
        )
    });
    // Detached processes keep the pipes open, so the exit waits only for what is in them now.
    let output = stream::select(
        chunks(stdout).map(PipeEvent::Stdout),
        chunks(stderr).map(PipeEvent::Stderr),
    );
    let output = stream::select_with_strategy(output, exit, |(): &mut ()| stream::PollNext::Left);
    Ok(Pipes { input: Box::pin(input), output: output.boxed() })
}

pub(crate) fn chunks(reader: impl AsyncRead + Unpin) -> impl Stream<Item = Bytes> {
    stream::unfold(reader, |mut reader| async move {
        let mut buffer = BytesMut::with_capacity(32 << 10);
        let count = reader.read_buf(&mut buffer).await.ok()?;
        (count > 0).then(|| (buffer.freeze(), reader))
    })
}
