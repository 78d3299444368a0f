//! A running job's handle on its record.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use push_store::JobDescription;
use tokio::sync::{mpsc, oneshot};

use super::stored::LogRecord;
use crate::model::{Event, HostReport, Summary};

/// How far the hosts may get ahead of the store.
const BACKLOG_BYTES: usize = 32 << 20;

/// The default records nothing.
#[derive(Clone, Default)]
pub(crate) struct Recording {
    messages: Option<mpsc::UnboundedSender<Message>>,
    earlier: Option<Arc<ResumedRecord>>,
    /// Queued since the store was last waited for.
    backlog: Arc<AtomicUsize>,
    /// The hosts of an orchestration's step are not the job's own.
    is_for_step: bool,
}

/// What a resumed job had stored.
#[derive(Default)]
pub(crate) struct ResumedRecord {
    pub(crate) checkpoints: HashMap<String, String>,
    pub(crate) reports: HashMap<Arc<str>, HostReport>,
}

pub(crate) enum Message {
    LogRecord(LogRecord),
    /// In place of the one that the job began with.
    Description(JobDescription),
    /// Answered with the reason why it failed, if it did.
    Sync(oneshot::Sender<Result<(), String>>),
    End(Summary),
}

impl Recording {
    pub(crate) fn new(earlier: Option<ResumedRecord>) -> (Self, mpsc::UnboundedReceiver<Message>) {
        let (messages, receiver) = mpsc::unbounded_channel();
        (
            Self { messages: Some(messages), earlier: earlier.map(Arc::new), ..Self::default() },
            receiver,
        )
    }

    /// Shares the checkpoints, and records no events.
    pub(crate) fn for_step(&self) -> Self {
        Self { is_for_step: true, ..self.clone() }
    }

    pub(crate) fn note(&self, event: &Event) {
        let entry = match event {
            _ if self.is_for_step || self.messages.is_none() => return,
            Event::Warning(warning) => LogRecord::Warning(warning.clone()),
            Event::NotTargeted { host } => LogRecord::NotTargeted(host.clone()),
            Event::StateFinished { host, result } => {
                LogRecord::States { host: host.clone(), states: vec![result.clone()] }
            }
            Event::Finished(report) => LogRecord::Finished(report.clone()),
            _ => return,
        };
        self.backlog.fetch_add(entry.weight(), Ordering::Relaxed);
        self.send(Message::LogRecord(entry));
    }

    /// Keeps results from piling up in memory where hosts give them faster than they are stored.
    pub(crate) async fn keep_up(&self) {
        if self.backlog.load(Ordering::Relaxed) > BACKLOG_BYTES {
            self.backlog.store(0, Ordering::Relaxed);
            // The recorder tells of a failure.
            let _ = self.sync().await;
        }
    }

    /// Queues `json`, to replace what `key` had. It is stored as it is, so redact it first.
    pub(crate) fn checkpoint(&self, key: String, json: String) {
        self.send(Message::LogRecord(LogRecord::Checkpoint { key, json }));
    }

    /// Returns once all that is queued is on disk. Fails if the job is no longer this controller's.
    pub(crate) async fn sync(&self) -> Result<(), String> {
        if self.messages.is_none() {
            return Ok(());
        }
        let (reply, answer) = oneshot::channel();
        self.send(Message::Sync(reply));
        answer.await.unwrap_or_else(|_| Err("the job has ended".into()))
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.earlier.is_some()
    }

    /// The checkpoint that an earlier controller left.
    pub(crate) fn earlier(&self, key: &str) -> Option<&str> {
        self.earlier.as_ref()?.checkpoints.get(key).map(String::as_str)
    }

    /// The report of a host that an earlier controller finished.
    pub(crate) fn earlier_report(&self, host: &str) -> Option<&HostReport> {
        self.earlier.as_ref()?.reports.get(host).filter(|_| !self.is_for_step)
    }

    pub(crate) fn send(&self, note: Message) {
        if let Some(messages) = &self.messages {
            // The recorder outlives all that matters to it.
            let _ = messages.send(note);
        }
    }
}
