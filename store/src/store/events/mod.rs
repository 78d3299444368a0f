//! The stream of events. Those that a reactor's rules match also enter the queue of reactions.

mod append;
mod follow;
mod notifier;
mod prune;
mod publish;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::database::writer::Durability;
use crate::error::Error;

pub use follow::Follower;
pub use notifier::Notifier;

/// What a store keeps in memory for its events.
#[derive(Default)]
pub(crate) struct Stream {
    outbox: publish::Outbox,
    reading: tokio::sync::Mutex<Option<follow::Reading>>,
    listener: tokio::sync::OnceCell<notifier::Listener>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewEvent {
    pub tag: String,
    /// JSON.
    pub data: String,
    /// Stored in place of the tag and the data, if they hold a secret.
    pub redacted: Option<RedactedEvent>,
    /// How many reactions led to it.
    pub depth: u32,
    /// A later event with the same tag and key is merged into this one.
    pub key: Option<String>,
    /// Those of the sender's `master`. The rules that a reactor left in the store apply too.
    pub rules: Option<Arc<QueueRules>>,
    /// Queue it even if neither the sender nor the store knows of any rule.
    pub awaits_reactor: bool,
    pub durability: Durability,
}

#[derive(Clone, Debug)]
pub struct RedactedEvent {
    pub tag: String,
    /// The redacted tag and data, as a JSON array.
    pub shown: String,
    /// The real ones.
    pub encrypted: String,
}

impl NewEvent {
    pub const MAX_TAG_BYTES: usize = 1024;
    pub const MAX_KEY_BYTES: usize = 256;
    pub const MAX_DATA_BYTES: usize = 1 << 20;

    pub fn new(tag: impl Into<String>, data: String) -> Self {
        Self {
            tag: tag.into(),
            data,
            redacted: None,
            depth: 0,
            key: None,
            rules: None,
            awaits_reactor: false,
            durability: Durability::PowerCut,
        }
    }

    /// What goes in the columns `tag`, `data` and `shown`.
    fn stored(&self) -> (&str, &str, Option<&str>) {
        match &self.redacted {
            Some(RedactedEvent { tag, shown, encrypted }) => (tag, encrypted, Some(shown)),
            None => (&self.tag, &self.data, None),
        }
    }

    fn check(&self) -> Result<(), PublishError> {
        check_name("tag", &self.tag, Self::MAX_TAG_BYTES)?;
        self.key.iter().try_for_each(|key| check_name("key", key, Self::MAX_KEY_BYTES))?;
        if self.data.len() > Self::MAX_DATA_BYTES {
            let limit = Self::MAX_DATA_BYTES;
            return Err(PublishError::Invalid(format!("data is limited to {limit} bytes")));
        }
        // Read in full, so that nothing is acknowledged that nests too deeply to be read later.
        let data = serde_json::from_str::<serde_json::Value>(&self.data);
        data.map(drop).map_err(|error| PublishError::Invalid(format!("data must be JSON: {error}")))
    }
}

fn check_name(what: &str, text: &str, limit: usize) -> Result<(), PublishError> {
    let problem = match text {
        "" => "cannot be empty".to_owned(),
        _ if text.len() > limit => format!("is limited to {limit} bytes"),
        _ if text.contains(char::is_control) => "cannot hold control characters".to_owned(),
        _ => return Ok(()),
    };
    Err(PublishError::Invalid(format!("{what} {problem}")))
}

/// Which events are queued for a reactor, and how many.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueRules {
    /// Globs.
    pub tags: Vec<String>,
    /// 0 for no bound.
    pub limit: u32,
}

impl QueueRules {
    pub const DEFAULT_LIMIT: u32 = 10_000;

    pub fn new(tags: Vec<String>, limit: u32) -> Self {
        Self { tags, limit }
    }
}

/// The acknowledgement of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// Its place in the stream; for a repeat, that of the first.
    pub id: i64,
    /// It repeats an earlier event's tag and key, so nothing was added.
    pub merged: bool,
    /// It was added to the queue.
    pub queued: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PublishError {
    #[error("the event was refused: the reactor's queue is full (reactor_worker_hwm: {limit})")]
    Full { limit: u32 },
    #[error("an event's {0}")]
    Invalid(String),
    /// The event may or may not have been stored. With a key, it is safe to send again.
    #[error("the event was not acknowledged by the store: {0}")]
    Store(#[from] Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredEvent {
    pub id: i64,
    pub time: SystemTime,
    pub tag: String,
    /// JSON, or [`RedactedEvent::encrypted`].
    pub data: String,
    /// See [`RedactedEvent::shown`].
    pub shown: Option<String>,
    pub depth: u32,
}

pub(crate) fn time_at(milliseconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds.try_into().unwrap_or(0))
}
