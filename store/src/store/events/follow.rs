use std::time::Duration;

use tokio::time::Instant;

use super::{Notifier, StoredEvent, time_at};
use crate::error::Error;
use crate::store::Store;

const EVENTS_PER_READ: i64 = 256;
/// For the event whose sender died between its commit and ringing the bell.
const LOOK_ANYWAY_EVERY: Duration = Duration::from_secs(5);

/// Reads the stream in order, from a position on.
pub struct Follower {
    store: Store,
    after: i64,
    notifier: Option<Notifier>,
}

impl Store {
    /// The id of the newest event, or 0. Ids count up from 1, with no gaps until they are pruned.
    pub async fn last_event(&self) -> Result<i64, Error> {
        let last = sqlx::query_scalar("SELECT last_event FROM event_stream");
        self.read(last.fetch_one(self.pool())).await
    }

    /// The id of the newest event from before `time`, or 0.
    pub async fn last_event_before(&self, time: i64) -> Result<i64, Error> {
        let last =
            sqlx::query_scalar("SELECT id FROM events WHERE time < $1 ORDER BY id DESC LIMIT 1");
        Ok(self.read(last.bind(time).fetch_optional(self.pool())).await?.unwrap_or(0))
    }

    /// Follows the events whose ids are above `after`.
    pub fn follow(&self, after: i64) -> Follower {
        Follower { store: self.clone(), after, notifier: None }
    }
}

impl Follower {
    /// Waits for at least one event. Cancel safe, and may be called again after an error.
    pub async fn next(&mut self) -> Result<Vec<StoredEvent>, Error> {
        let notifier = match &mut self.notifier {
            Some(notifier) => notifier,
            none => none.insert(self.store.notifier().await?),
        };
        loop {
            let events = shared_read(&self.store, self.after).await?;
            if let Some(last) = events.last() {
                self.after = last.id;
                return Ok(events);
            }
            let _ = tokio::time::timeout(LOOK_ANYWAY_EVERY, notifier.notified()).await;
        }
    }
}

/// The latest read of the stream. A thousand reactions that wait for events then cost one query.
pub(super) struct Reading {
    after: i64,
    events: Vec<StoredEvent>,
    /// Made before the read.
    notifier: Notifier,
    time: Instant,
}

impl Reading {
    /// `None` if only the database can tell.
    fn events_after(&self, after: i64) -> Option<&[StoredEvent]> {
        let later = &self.events[self.events.partition_point(|event| event.id <= after)..];
        let has_the_newest = (self.events.len() as i64) < EVENTS_PER_READ
            && !self.notifier.is_notified()
            && self.time.elapsed() < LOOK_ANYWAY_EVERY;
        (after >= self.after && (has_the_newest || !later.is_empty())).then_some(later)
    }
}

async fn shared_read(store: &Store, after: i64) -> Result<Vec<StoredEvent>, Error> {
    let mut latest = store.0.stream.reading.lock().await;
    if let Some(events) = latest.as_ref().and_then(|reading| reading.events_after(after)) {
        return Ok(events.to_vec());
    }
    let (notifier, time) = (store.notifier().await?, Instant::now());
    let events = events_after(store, after).await?;
    *latest = Some(Reading { after, events: events.clone(), notifier, time });
    Ok(events)
}

async fn events_after(store: &Store, after: i64) -> Result<Vec<StoredEvent>, Error> {
    let rows = sqlx::query_as(
        "SELECT id, time, tag, data, shown, depth FROM events WHERE id > $1 ORDER BY id LIMIT $2",
    );
    let rows: Vec<(i64, i64, String, String, Option<String>, i64)> =
        store.read(rows.bind(after).bind(EVENTS_PER_READ).fetch_all(store.pool())).await?;
    let event = |(id, time, tag, data, shown, depth): (_, _, _, _, _, i64)| StoredEvent {
        id,
        time: time_at(time),
        tag,
        data,
        shown,
        depth: depth.try_into().unwrap_or(u32::MAX),
    };
    Ok(rows.into_iter().map(event).collect())
}
