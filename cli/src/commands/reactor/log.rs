//! A reactor's messages, on stderr. A reader that stalls loses lines, and holds up no reaction.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use push_executor::{Notice, Operator};
use push_reactor::{Level, Log};
use tokio::sync::{mpsc, oneshot};

use crate::ui::page::{count, printable};
use crate::ui::terminal::Terminal;

const LINES_HELD: usize = 50_000;
const CHARACTERS_PER_LINE: usize = 4_000;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct StderrLog {
    lines: mpsc::Sender<Line>,
    dropped: Arc<AtomicUsize>,
}

enum Line {
    Message(Level, String),
    Flushed(oneshot::Sender<()>),
}

impl StderrLog {
    pub(super) fn start(terminal: Arc<Terminal>) -> std::io::Result<Arc<Self>> {
        let (lines, mut unwritten) = mpsc::channel(LINES_HELD);
        let dropped = Arc::<AtomicUsize>::default();
        let log = Arc::new(Self { lines, dropped: dropped.clone() });
        std::thread::Builder::new().spawn(move || {
            while let Some(line) = unwritten.blocking_recv() {
                match line {
                    Line::Message(Level::Error, text) => terminal.error(text),
                    Line::Message(Level::Warning, text) => terminal.warning(text),
                    Line::Message(_, text) => terminal.notice(text),
                    Line::Flushed(waiter) => drop(waiter.send(())),
                }
                if let lost @ 1.. = dropped.swap(0, Relaxed) {
                    terminal.warning(format!("stderr was too slow for {}", count(lost, "line")));
                }
            }
        })?;
        Ok(log)
    }

    pub(super) async fn flush(&self) {
        let (waiter, flushed) = oneshot::channel();
        if self.lines.try_send(Line::Flushed(waiter)).is_ok() {
            let _ = tokio::time::timeout(FLUSH_TIMEOUT, flushed).await;
        }
    }
}

impl Log for StderrLog {
    /// Line breaks are spelled out too, so that no event can pass for a line of the log.
    fn write(&self, level: Level, message: &str) {
        let line = match message.char_indices().nth(CHARACTERS_PER_LINE) {
            Some((end, _)) => printable(&message[..end]) + "...",
            None => printable(message),
        };
        if self.lines.try_send(Line::Message(level, line)).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }
}

/// It answers no question: a reactor never prompts.
impl Operator for StderrLog {
    fn notice(&self, notice: Notice) {
        self.write(Level::Info, &notice.to_string());
    }
}
