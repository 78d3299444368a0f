//! Reading the stream for display.

use std::collections::VecDeque;
use std::time::SystemTime;

use push_store::{Follower, StoredEvent};
use push_value::{Value, fnmatch};

use super::PlainEvent;
use crate::config::ReactorConfig;
use crate::history::Jobs;
use crate::model::{Error, Settings};
use crate::secrets::{SecretKeys, Secrets};

/// An event in the stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Published {
    /// They count up from 1.
    pub id: i64,
    /// When the store accepted it.
    pub time: SystemTime,
    /// Such as `app/deployed`.
    pub tag: String,
    /// As its sender gave it. It is not to be trusted.
    pub data: Value,
    /// How many reactions led to it.
    pub depth: u32,
}

/// Follows the events whose tags match a glob. They are redacted, unless
/// [`Settings::show_secrets`] is set.
pub struct Tail {
    jobs: Jobs,
    follower: Follower,
    unread: VecDeque<StoredEvent>,
    position: i64,
    end: Option<i64>,
    tags: String,
    view: View,
}

enum View {
    Redacted(SecretKeys),
    Plain,
    /// Redacted where this controller lacks the key.
    PlainIfPossible,
}

impl Tail {
    /// Begins after the event `after`, by default the newest.
    pub async fn open(settings: &Settings, tags: &str, after: Option<i64>) -> Result<Self, Error> {
        let master = ReactorConfig::load(settings.config_dir.as_deref())?.opts;
        let keys = SecretKeys::new(&master, &settings.secret_keys)?;
        let mut tail = Self::of(Jobs::open(settings).await?, tags, after).await?;
        tail.view = if settings.show_secrets { View::Plain } else { View::Redacted(keys) };
        Ok(tail)
    }

    /// For a wait, which shows no event.
    pub(crate) async fn of(jobs: Jobs, tags: &str, after: Option<i64>) -> Result<Self, Error> {
        let position = match after {
            Some(position) => position,
            None => jobs.ask(jobs.store().last_event()).await?,
        };
        let (follower, tags) = (jobs.store().follow(position), tags.to_owned());
        let unread = VecDeque::new();
        Ok(Self { jobs, follower, unread, position, end: None, tags, view: View::PlainIfPossible })
    }

    /// The id of the last event that it has passed.
    pub fn position(&self) -> i64 {
        self.position
    }

    /// Has it end with the event that is the newest now.
    pub async fn stop_following(&mut self) -> Result<(), Error> {
        self.end = Some(self.jobs.ask(self.jobs.store().last_event()).await?);
        Ok(())
    }

    /// Waits for the next one. Cancel safe, and may be called again after an error.
    pub async fn next(&mut self) -> Result<Option<Published>, Error> {
        while self.end.is_none_or(|end| self.position < end) {
            let Some(event) = self.unread.pop_front() else {
                self.unread = self.jobs.ask(self.follower.next()).await?.into();
                continue;
            };
            self.position = event.id;
            if fnmatch(&self.tags, &event.tag) {
                return self.read(event).map(Some);
            }
        }
        Ok(None)
    }

    fn read(&self, event: StoredEvent) -> Result<Published, Error> {
        let StoredEvent { id, time, tag, data, depth, shown, .. } = event;
        let read = match (&self.view, PlainEvent::read(self.jobs.cipher(), tag, data), shown) {
            (View::Redacted(_), _, Some(shown)) | (View::PlainIfPossible, Err(_), Some(shown)) => {
                serde_json::from_str(&shown)
            }
            (_, plain, _) => {
                let PlainEvent { tag, data, .. } = plain?;
                serde_json::from_str(&data).map(|data| (tag, data))
            }
        };
        let (tag, mut data) = read.map_err(|error| Error::Store {
            location: format!("at event {id}"),
            problem: error.to_string(),
        })?;
        // The reader may have more secret keys than the sender had.
        if let View::Redacted(keys) = &self.view {
            Secrets::of_data(keys, &data).value(&mut data);
        }
        Ok(Published { id, time, tag, data, depth })
    }
}
