//! One client, from its handshake to the end. Every wait for it has a limit.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;

use super::Shared;
use super::refusal::Refusal;

const MAX_HEAD_BYTES: usize = 16 << 10;
const LINGER: Duration = Duration::from_secs(1);

/// Without `has_place`, the client is only told that there are too many.
pub(super) async fn serve(shared: &Shared, stream: TcpStream, has_place: bool) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(shared.settings.timeout));
    let stream = pin!(stream);
    let Some(tls) = &shared.tls else {
        return converse(shared, stream, has_place).await;
    };
    if let Ok(Ok(stream)) = timeout(shared.settings.timeout, tls.accept(stream)).await {
        converse(shared, stream, has_place).await;
    }
}

async fn converse(
    shared: &Shared,
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    has_place: bool,
) {
    let service = service_fn(|request| async move {
        let answer = match has_place {
            true => shared.route(request).await,
            false => Err(Refusal::Crowded(shared.settings.max_connections)),
        };
        Ok::<_, Infallible>(answer.unwrap_or_else(|refusal| shared.refuse(&refusal)))
    });
    {
        let mut exchanges = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(shared.settings.timeout)
                .max_buf_size(MAX_HEAD_BYTES)
                .half_close(true)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        if shared.stop.run_until_cancelled(&mut exchanges).await.is_none() {
            exchanges.as_mut().graceful_shutdown();
            let _ = exchanges.await;
        }
    }
    // Closing with a request unread would reset the connection, and the client might lose its answer.
    let linger = async {
        let _ = stream.shutdown().await;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = shared.stop.run_until_cancelled(timeout(LINGER, linger)).await;
}
