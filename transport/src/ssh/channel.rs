//! The one session channel of a login.

use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, sink, stream};
use russh::{ChannelMsg, ChannelReadHalf, Pty};
use tokio::time::timeout;

use super::connect::Connection;
use crate::error::Error;
use crate::link::{Closed, PipeEvent, Pipes};

/// A server can report an exit before it has passed on what the process wrote.
const OUTPUT_AFTER_EXIT: Duration = Duration::from_millis(200);

/// A terminal that passes every byte as it is.
const RAW: [Pty; 10] = [
    Pty::ECHO,
    Pty::ICANON,
    Pty::ISIG,
    Pty::IEXTEN,
    Pty::OPOST,
    Pty::IXON,
    Pty::IXOFF,
    Pty::ICRNL,
    Pty::INLCR,
    Pty::ISTRIP,
];

/// Starts the command without waiting to hear that it started: a refusal ends the output.
pub(super) async fn exec(
    connection: Connection,
    command: &str,
    tty: bool,
    idle_timeout: Duration,
) -> Result<Pipes, Error> {
    let failed = |error| match error {
        russh::Error::ChannelOpenFailure(why) => {
            Error::NoShell(format!("the server refused a session: {}", why.description()))
        }
        _ => Error::Lost("the connection dropped just after the login".into()),
    };
    let opening = timeout(idle_timeout, connection.handle.channel_open_session());
    let channel = opening.await.map_err(|_| {
        Error::NoShell(format!("the server opened no session within {idle_timeout:?}"))
    })?;
    let (reader, writer) = channel.map_err(failed)?.split();
    if tty {
        writer
            .request_pty(true, "dumb", 0, 0, 0, 0, &RAW.map(|mode| (mode, 0)))
            .await
            .map_err(failed)?;
    }
    writer.exec(true, command).await.map_err(failed)?;

    let input = sink::unfold(writer, |writer, bytes: Bytes| async move {
        writer.data_bytes(bytes).await.map(|()| writer).map_err(|_| Closed)
    });
    let output = stream::unfold(
        ChannelReader { reader, connection, idle_timeout, exit: None },
        |mut channel| async move { Some((channel.next().await, channel)) },
    );
    Ok(Pipes { input: Box::pin(input), output: output.boxed() })
}

struct ChannelReader {
    reader: ChannelReadHalf,
    connection: Connection,
    idle_timeout: Duration,
    exit: Option<String>,
}

impl ChannelReader {
    async fn next(&mut self) -> PipeEvent {
        loop {
            let message = match self.exit {
                Some(_) => timeout(OUTPUT_AFTER_EXIT, self.reader.wait()).await.unwrap_or_default(),
                None => self.reader.wait().await,
            };
            match message {
                Some(ChannelMsg::Data { data }) => return PipeEvent::Stdout(data),
                Some(ChannelMsg::ExtendedData { data, .. }) => return PipeEvent::Stderr(data),
                Some(ChannelMsg::ExitStatus { exit_status }) => {
                    self.exit = Some(format!("exit status {exit_status}"))
                }
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                    self.exit = Some(format!("signal {signal_name:?}"))
                }
                Some(ChannelMsg::Failure) => {
                    return PipeEvent::Exit(
                        "the server refused the command or the terminal".into(),
                    );
                }
                None if self.connection.guard.fell_silent() => {
                    return PipeEvent::Silence(self.idle_timeout);
                }
                None | Some(ChannelMsg::Close) => {
                    return self.exit.take().map_or(PipeEvent::Dropped, PipeEvent::Exit);
                }
                Some(_) => {}
            }
        }
    }
}
