//! Sends requests to the shell, in order.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use futures::SinkExt;
use tokio::sync::mpsc;

use super::reader::{Answer, Pending};
use super::request::{Request, Step};
use crate::error::Error;
use crate::link::Stdin;
use crate::script::{Piece, unreadable};

/// How much of a streamed input is in memory at a time.
const CHUNK: usize = 256 << 10;

/// Returns only if an input cannot be read. Any other end is for the reader to find and explain.
pub(super) async fn write(
    mut pipes: Stdin,
    prelude: Vec<u8>,
    mut queue: mpsc::UnboundedReceiver<(Arc<Request>, Answer)>,
    sent: mpsc::UnboundedSender<Pending>,
    mut input_wanted: mpsc::Receiver<bool>,
) -> Error {
    let mut loaded = HashSet::new();
    send(&mut pipes, prelude.into()).await;
    while let Some((request, answer)) = queue.recv().await {
        let _ = sent.send(Pending::new(request.clone(), answer));
        for library in request.libraries.iter().filter(|library| loaded.insert(library.name)) {
            send(&mut pipes, ["{\n", library.source, "\n}\n"].concat().into()).await;
        }
        for step in &request.steps {
            match step {
                Step::Text(text) => send(&mut pipes, text.clone()).await,
                Step::Stream(pieces) => {
                    if input_wanted.recv().await == Some(true)
                        && let Err(error) = stream(&mut pipes, pieces).await
                    {
                        return error;
                    }
                }
            }
        }
    }
    std::future::pending().await
}

async fn send(pipes: &mut Stdin, bytes: Bytes) {
    if pipes.send(bytes).await.is_err() {
        std::future::pending().await
    }
}

/// Gathers small pieces into full chunks. Files are read in place: a chunk from the page cache
/// takes less time than handing the work to another thread.
async fn stream(pipes: &mut Stdin, pieces: &[Piece]) -> Result<(), Error> {
    let mut chunk = Vec::with_capacity(CHUNK);
    for piece in pieces {
        let failed = |cause: &dyn std::fmt::Display| match piece {
            Piece::File { path, .. } => unreadable(path, cause),
            Piece::Bytes(_) => Error::Request(cause.to_string()),
        };
        let mut source: Box<dyn Read + Send> = match piece {
            Piece::Bytes(bytes) => Box::new(bytes.as_ref()),
            Piece::File { path, .. } => Box::new(File::open(path).map_err(|error| failed(&error))?),
        };
        let mut left = piece.size();
        while left > 0 {
            let wanted = left.min((CHUNK - chunk.len()) as u64);
            let count = source
                .by_ref()
                .take(wanted)
                .read_to_end(&mut chunk)
                .map_err(|error| failed(&error))?;
            if (count as u64) < wanted {
                return Err(failed(&"it shrank while it was being sent"));
            }
            left -= wanted;
            if chunk.len() == CHUNK {
                send(pipes, std::mem::replace(&mut chunk, Vec::with_capacity(CHUNK)).into()).await;
            }
        }
    }
    send(pipes, chunk.into()).await;
    Ok(())
}
