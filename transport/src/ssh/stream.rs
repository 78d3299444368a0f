//! The bytes under an SSH connection.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{FusedFuture, select_ok};
use tokio::io::{AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;
use tokio::net::{TcpSocket, lookup_host};
use tokio::time::{Instant, Sleep, sleep};

/// How long one address of a host is tried alone, before the next is tried too.
const NEXT_ADDRESS_AFTER: Duration = Duration::from_millis(250);

const LONGEST_GREETING: usize = 100;

type Reader = Pin<Box<dyn AsyncRead + Send>>;
type Writer = Pin<Box<dyn AsyncWrite + Send>>;

/// Fails once nothing has been read for too long, or its [`StreamGuard`] is dropped. The SSH library
/// runs a connection in a task of its own, which would otherwise wait on a dead link for ever.
pub(super) struct Stream {
    reader: Reader,
    writer: Writer,
    limit: Duration,
    silence: Pin<Box<Sleep>>,
    seen: Arc<Seen>,
    guard: oneshot::Receiver<()>,
}

pub(super) struct StreamGuard {
    seen: Arc<Seen>,
    _held: oneshot::Sender<()>,
}

#[derive(Default)]
struct Seen {
    silence: AtomicBool,
    /// The first line that the server has sent.
    greeting: OnceLock<String>,
}

pub(super) struct Halves(pub(super) Reader, pub(super) Writer);

impl StreamGuard {
    pub(super) fn fell_silent(&self) -> bool {
        self.seen.silence.load(Ordering::Relaxed)
    }

    /// What the server has said in place of its version.
    pub(super) fn refusal(&self) -> Option<&str> {
        let greeting = self.seen.greeting.get()?;
        (!greeting.is_empty() && !greeting.starts_with("SSH-")).then_some(greeting)
    }
}

impl Stream {
    pub(super) fn new(Halves(reader, writer): Halves, limit: Duration) -> (Self, StreamGuard) {
        let (held, guard) = oneshot::channel();
        let seen = Arc::<Seen>::default();
        let stream = Self {
            reader,
            writer,
            limit,
            silence: Box::pin(sleep(limit)),
            seen: seen.clone(),
            guard,
        };
        (stream, StreamGuard { seen, _held: held })
    }

    /// Takes the place of `Poll::Pending`.
    fn wait<T>(&mut self, context: &mut Context<'_>) -> Poll<io::Result<T>> {
        if self.guard.is_terminated() || self.guard.poll_unpin(context).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        ready!(self.silence.poll_unpin(context));
        self.seen.silence.store(true, Ordering::Relaxed);
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn or_wait<T>(
        &mut self,
        poll: Poll<io::Result<T>>,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<T>> {
        if poll.is_ready() { poll } else { self.wait(context) }
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = self.reader.as_mut().poll_read(context, buffer);
        if let (Poll::Ready(_), Some(deadline)) = (&poll, Instant::now().checked_add(self.limit)) {
            self.silence.as_mut().reset(deadline);
        }
        if poll.is_ready() {
            self.seen.greeting.get_or_init(|| {
                let text = String::from_utf8_lossy(buffer.filled());
                text.chars().take_while(|it| !it.is_control()).take(LONGEST_GREETING).collect()
            });
        }
        self.or_wait(poll, context)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = self.writer.as_mut().poll_write(context, bytes);
        self.or_wait(poll, context)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = self.writer.as_mut().poll_flush(context);
        self.or_wait(poll, context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = self.writer.as_mut().poll_shutdown(context);
        self.or_wait(poll, context)
    }
}

pub(super) async fn dial(
    host: &str,
    port: u16,
    only_ipv6: Option<bool>,
    from: Option<IpAddr>,
) -> io::Result<Halves> {
    let only_ipv6 = from.map(|from| from.is_ipv6()).or(only_ipv6);
    let addresses = lookup_host((host, port))
        .await?
        .filter(|address| only_ipv6.is_none_or(|v6| v6 == address.is_ipv6()));
    let attempts: Vec<_> = (0..)
        .zip(addresses)
        .map(|(index, address)| {
            Box::pin(async move {
                if index > 0 {
                    sleep(NEXT_ADDRESS_AFTER * index).await;
                }
                let socket =
                    if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
                from.map_or(Ok(()), |from| socket.bind((from, 0).into()))?;
                socket.connect(address).await
            })
        })
        .collect();
    if attempts.is_empty() {
        return Err(io::Error::other("it has no address of the required family"));
    }
    let (socket, _) = select_ok(attempts).await?;
    socket.set_nodelay(true)?;
    let (reader, writer) = socket.into_split();
    Ok(Halves(Box::pin(BufReader::with_capacity(4096, QuickAck(reader))), Box::pin(writer)))
}

/// Acknowledges at once. Until its session starts, sshd holds each small packet back until the
/// one before is acknowledged, which the kernel would put off for 40 ms.
struct QuickAck(OwnedReadHalf);

impl AsyncRead for QuickAck {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
        #[cfg(target_os = "linux")]
        let _ = self.0.as_ref().set_quickack(true);
        Poll::Ready(Ok(()))
    }
}
