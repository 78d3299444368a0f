//! Writing a batch of events: which are repeats, which are queued, and which find no room.

use std::collections::HashMap;

use itertools::Itertools;
use push_value::fnmatch;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::prune::{Extent, prune_if_due};
use super::{NewEvent, PublishError, QueueRules, Receipt};
use crate::config::EventRetention;
use crate::database::now;
use crate::error::Error;
use crate::store::reactions::stored_rules;

const ROWS_PER_STATEMENT: usize = 100;

pub(super) struct Batch {
    pub(super) events: Vec<NewEvent>,
    pub(super) retention: EventRetention,
}

pub(super) async fn append(
    batch: &Batch,
    database: &mut AnyConnection,
) -> Result<Vec<Result<Receipt, PublishError>>, Error> {
    let lock = "UPDATE event_stream SET bytes = bytes RETURNING last_event, bytes, pruned";
    let (last, bytes, pruned) = sqlx::query_as(lock).fetch_one(&mut *database).await?;
    let (time, before) = (now(), Extent { last, bytes });
    let mut intake = Intake {
        rules: stored_rules(database, &batch.retention).await?,
        keys: known_keys(database, &batch.events).await?,
        extent: before,
        ..Intake::default()
    };
    if batch.events.iter().any(|event| intake.limit_for(event).is_some_and(|limit| limit > 0)) {
        let count = sqlx::query_scalar("SELECT count(*) FROM reactions WHERE state = 'queued'");
        intake.queue_length = count.fetch_one(&mut *database).await?;
    }
    let receipts = batch.events.iter().map(|event| intake.admit(event)).collect();
    intake.write(database, time).await?;
    prune_if_due(database, &batch.retention, [before, intake.extent], pruned).await?;
    Ok(receipts)
}

async fn known_keys(
    database: &mut AnyConnection,
    events: &[NewEvent],
) -> Result<HashMap<(String, String), i64>, Error> {
    let keys = events.iter().filter_map(|event| event.key.as_deref()).collect_vec();
    let mut known = HashMap::new();
    for keys in keys.chunks(ROWS_PER_STATEMENT) {
        let list = placeholders(1, keys.len());
        let select = format!("SELECT key, tag, event FROM event_keys WHERE key IN {list}");
        let select = sqlx::query_as(AssertSqlSafe(select));
        let rows = keys.iter().fold(select, |select, key| select.bind(*key));
        let rows: Vec<(String, String, i64)> = rows.fetch_all(&mut *database).await?;
        known.extend(rows.into_iter().map(|(key, tag, event)| ((key, tag), event)));
    }
    Ok(known)
}

#[derive(Default)]
struct Intake<'a> {
    rules: Option<QueueRules>,
    keys: HashMap<(String, String), i64>,
    extent: Extent,
    queue_length: i64,
    /// Each with the stream's extent once it is in.
    added: Vec<(&'a NewEvent, Extent)>,
    queued: Vec<i64>,
    merged: i64,
    refused: i64,
}

impl<'a> Intake<'a> {
    /// `None` for an event that is not to be queued.
    fn limit_for(&self, event: &NewEvent) -> Option<u32> {
        let all = || event.rules.as_deref().into_iter().chain(&self.rules);
        let matches = |rules: &&QueueRules| rules.tags.iter().any(|glob| fnmatch(glob, &event.tag));
        if let Some(rules) = all().find(matches) {
            return Some(rules.limit);
        }
        let is_undecided = event.awaits_reactor && all().all(|rules| rules.tags.is_empty());
        is_undecided.then(|| all().next().map_or(QueueRules::DEFAULT_LIMIT, |rules| rules.limit))
    }

    fn admit(&mut self, event: &'a NewEvent) -> Result<Receipt, PublishError> {
        let (tag, data, shown) = event.stored();
        let key = event.key.clone().map(|key| (key, tag.to_owned()));
        if let Some(&id) = key.as_ref().and_then(|key| self.keys.get(key)) {
            self.merged += i64::from(self.limit_for(event).is_some());
            return Ok(Receipt { id, merged: true, queued: false });
        }
        let limit = self.limit_for(event);
        if let Some(limit @ 1..) = limit
            && self.queue_length >= limit.into()
        {
            self.refused += 1;
            return Err(PublishError::Full { limit });
        }
        self.extent.last += 1;
        self.extent.bytes += (tag.len() + data.len() + shown.map_or(0, str::len)) as i64;
        let id = self.extent.last;
        self.added.push((event, self.extent));
        self.keys.extend(key.map(|key| (key, id)));
        if limit.is_some() {
            self.queue_length += 1;
            self.queued.push(id);
        }
        Ok(Receipt { id, merged: false, queued: limit.is_some() })
    }

    async fn write(&self, database: &mut AnyConnection, time: i64) -> Result<(), Error> {
        for rows in self.added.chunks(ROWS_PER_STATEMENT) {
            let values = placeholders(rows.len(), 7);
            let insert = format!(
                "INSERT INTO events (id, time, depth, bytes, tag, data, shown) VALUES {values}"
            );
            let insert =
                rows.iter().fold(sqlx::query(AssertSqlSafe(insert)), |insert, (event, at)| {
                    let insert = insert.bind(at.last).bind(time).bind(i64::from(event.depth));
                    let (tag, data, shown) = event.stored();
                    insert.bind(at.bytes).bind(tag).bind(data).bind(shown)
                });
            insert.execute(&mut *database).await?;
        }
        let keyed = self.added.iter().filter(|(event, _)| event.key.is_some()).collect_vec();
        for rows in keyed.chunks(ROWS_PER_STATEMENT) {
            let values = placeholders(rows.len(), 4);
            let insert = format!("INSERT INTO event_keys (key, tag, event, time) VALUES {values}");
            let insert =
                rows.iter().fold(sqlx::query(AssertSqlSafe(insert)), |insert, (event, at)| {
                    insert.bind(&event.key).bind(event.stored().0).bind(at.last).bind(time)
                });
            insert.execute(&mut *database).await?;
        }
        for ids in self.queued.chunks(ROWS_PER_STATEMENT) {
            let list = placeholders(1, ids.len());
            let insert = sqlx::query(AssertSqlSafe(format!(
                "INSERT INTO reactions (event, state, since)
                 SELECT id, 'queued', time FROM events WHERE id IN {list} ORDER BY id"
            )));
            ids.iter().fold(insert, |insert, id| insert.bind(id)).execute(&mut *database).await?;
        }
        let count = sqlx::query(
            "UPDATE event_stream SET last_event = $1, bytes = $2,
                 accepted = accepted + $3, merged = merged + $4, refused = refused + $5",
        );
        let count = count.bind(self.extent.last).bind(self.extent.bytes);
        let count = count.bind(self.queued.len() as i64).bind(self.merged).bind(self.refused);
        count.execute(database).await?;
        Ok(())
    }
}

/// `($1, $2), ($3, $4)` for two rows of two columns.
fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| (1..=columns).map(|column| format!("${}", row * columns + column)).join(", ");
    (0..rows).map(|index| format!("({})", row(index))).join(", ")
}
