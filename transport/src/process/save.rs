//! Copying all of a command's output from its record to files on the controller, a piece at a time.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem;
use tokio::time::{Instant, sleep, timeout};

use super::capture::{Capture, end_mark};
use super::follow::{FOLLOW, MOST_BYTES, read_on};
use super::{DetachedProcess, Keep, Stream, output_removed};
use crate::error::Error;
use crate::link::Backoff;
use crate::script::Script;
use crate::shell::{Progress, only};

/// How much of a saved stream is also kept in memory, for the result.
pub(super) const KEPT_BYTES: usize = 1 << 20;

/// One stream on its way to its file.
struct Download<'a> {
    stream: Stream,
    path: &'a Path,
    /// How far the record has been dealt with.
    offset: usize,
    /// The start of the stream, with one byte more than `limit` if there is more.
    capture: Capture,
    limit: usize,
    error: Option<io::Error>,
}

impl DetachedProcess<'_> {
    /// In bytes, where the host keeps its records. It is 0 if the host cannot tell.
    pub(super) async fn free_space(&self) -> Result<usize, Error> {
        let reply = only(self.login.ask(&[Script::call(&FOLLOW, "push_free_space")]).await?)?;
        let text = reply.text();
        let numbers = text.split_whitespace().map(|word| word.parse().unwrap_or(0));
        Ok(numbers.reduce(usize::saturating_mul).unwrap_or(0))
    }

    /// Like [`DetachedProcess::collect`]. Also tells why the files are not whole, if they are not.
    pub(super) async fn save(
        &mut self,
        [stdout, stderr]: &[PathBuf; 2],
        grace: Duration,
    ) -> Result<([Capture; 2], Option<String>), Error> {
        let mut downloads = [(Stream::Stdout, stdout), (Stream::Stderr, stderr)]
            .map(|(stream, path)| Download::new(stream, path, self.output_limit));
        let _ = timeout(grace, self.progress.wait_for(Progress::is_drained)).await;
        let was_sent = self.progress.borrow().streams.iter().all(|stream| stream.is_whole_file);
        if was_sent || self.keep == Keep::Relay {
            for (download, sent) in downloads.iter_mut().zip(self.collect(Duration::ZERO).await?) {
                download.append(&sent.bytes);
                download.capture.whole = sent.whole;
            }
        } else {
            self.download(&mut downloads).await?;
        }
        let error = downloads.iter().find_map(|download| match &download.error {
            Some(error) => Some(error.to_string()),
            None if download.capture.whole => None,
            None => Some("it was cut short, because the host has too little room for it".into()),
        });
        Ok((downloads.map(|download| download.capture), error))
    }

    /// As for a [`Capture`], what follows the marks counts only if the command's children are done.
    async fn download(&self, downloads: &mut [Download<'_>; 2]) -> Result<(), Error> {
        for download in downloads.iter_mut() {
            self.download_to_mark(download).await?;
        }
        if !self.progress.borrow().is_drained() {
            self.release_drains();
            return Ok(());
        }
        for download in downloads.iter_mut().filter(|download| download.capture.whole) {
            download.capture.whole = !self.is_cut(download.stream);
            while download.error.is_none() {
                let piece = self.read(download).await?;
                download.append(&piece);
                if piece.len() < MOST_BYTES {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn download_to_mark(&self, download: &mut Download<'_>) -> Result<(), Error> {
        let mark = end_mark(&self.id);
        let (mut backoff, mut last_growth) =
            (Backoff::up_to(Duration::from_secs(1)), Instant::now());
        while download.error.is_none() {
            let is_final = self.progress.borrow().is_drained() || self.is_cut(download.stream);
            let piece = self.read(download).await?;
            if let Some(end) = memmem::find(&piece, mark.as_bytes()) {
                download.append(&piece[..end]);
                download.offset += mark.len();
                download.capture.whole = true;
                break;
            }
            // The piece may end within the mark, so its last bytes are read again.
            let certain = piece.len().saturating_sub(mark.len());
            if certain > 0 {
                download.append(&piece[..certain]);
                last_growth = Instant::now();
            } else if is_final || last_growth.elapsed() > self.login.settings().idle_timeout {
                break;
            } else {
                sleep(backoff.next()).await;
            }
        }
        Ok(())
    }

    fn is_cut(&self, stream: Stream) -> bool {
        self.progress.borrow().streams[stream as usize].cut
    }

    /// The next piece. After a reconnect, only a report tells that a stream was cut.
    async fn read(&self, download: &Download<'_>) -> Result<Vec<u8>, Error> {
        let scripts = [self.report(), read_on(&self.id, download.stream, download.offset)];
        let reply = only(self.login.ask(&scripts).await?)?;
        if reply.succeeded() { Ok(reply.output) } else { Err(output_removed()) }
    }
}

impl<'a> Download<'a> {
    fn new(stream: Stream, path: &'a Path, limit: usize) -> Self {
        let capture = Capture { bytes: Vec::new(), whole: false };
        Self { stream, path, offset: 0, capture, limit, error: None }
    }

    /// The file is open only meanwhile, so that thousands of hosts need no descriptor each.
    fn append(&mut self, bytes: &[u8]) {
        let room = self.limit.saturating_add(1) - self.capture.bytes.len();
        self.capture.bytes.extend(&bytes[..bytes.len().min(room)]);
        self.offset += bytes.len();
        let file = File::options().append(true).open(self.path);
        self.error = file.and_then(|mut file| file.write_all(bytes)).err();
    }
}
