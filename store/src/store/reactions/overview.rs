//! Looking at the queue, whether or not a reactor runs.
//!
//! A reaction whose reactor has died shows as queued, though only the next reactor will put it back.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{ReactionOrigin, shown_tag};
use crate::error::Error;
use crate::store::Store;
use crate::store::events::time_at;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReactionState {
    Queued,
    Running,
    Done,
    Failed,
    /// Its event's files asked for nothing.
    Ignored,
    /// It failed, and somebody gave up on it.
    Dismissed,
}

impl ReactionState {
    pub const ALL: &[Self] =
        &[Self::Queued, Self::Running, Self::Done, Self::Failed, Self::Ignored, Self::Dismissed];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Ignored => "ignored",
            Self::Dismissed => "dismissed",
        }
    }
}

/// The counts of one moment. They begin with the store, and pruning does not lower them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueStats {
    pub queued: u64,
    pub running: u64,
    pub done: u64,
    pub failed: u64,
    pub ignored: u64,
    pub dismissed: u64,
    /// Events that entered the queue.
    pub accepted: u64,
    /// Events that would have, but repeated a key.
    pub merged: u64,
    /// Events that found the queue full.
    pub refused: u64,
    /// Of the reaction that has been queued for longest.
    pub oldest_wait: Duration,
    /// Those that are alive.
    pub reactors: u64,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReactionRecord {
    pub id: i64,
    pub state: ReactionState,
    /// When it entered that state.
    pub since: SystemTime,
    pub event: i64,
    /// Without the secrets that its sender knew of.
    pub tag: String,
    pub origin: ReactionOrigin,
    pub job: Option<String>,
    /// The reactor that last claimed it.
    pub controller: Option<String>,
    /// What a running one waits for, or why it failed.
    pub remark: Option<String>,
}

/// One statement, so that the counts add up. Its columns: a name, a controller, a count, a time.
const STATS: &str = "
    SELECT state, NULL, count(*), CAST(0 AS BIGINT) FROM reactions
        WHERE state NOT IN ('queued', 'running') GROUP BY state
    UNION ALL SELECT state, controller, count(*), min(since) FROM reactions
        WHERE state IN ('queued', 'running') GROUP BY state, controller
    UNION ALL SELECT 'done', NULL, done, 0 FROM event_stream
    UNION ALL SELECT 'ignored', NULL, ignored, 0 FROM event_stream
    UNION ALL SELECT 'dismissed', NULL, dismissed, 0 FROM event_stream
    UNION ALL SELECT 'accepted', NULL, accepted, 0 FROM event_stream
    UNION ALL SELECT 'merged', NULL, merged, 0 FROM event_stream
    UNION ALL SELECT 'refused', NULL, refused, 0 FROM event_stream";

impl Store {
    pub async fn queue_stats(&self) -> Result<QueueStats, Error> {
        let rows: Vec<(String, Option<String>, i64, i64)> =
            self.read(sqlx::query_as(STATS).fetch_all(self.pool())).await?;
        let dead =
            self.dead_among(rows.iter().filter_map(|row| row.1.as_deref()).collect()).await?;
        let (mut counts, mut oldest_wait) = (HashMap::<&str, u64>::new(), Duration::ZERO);
        for (name, controller, count, since) in &rows {
            let is_orphan = controller.as_ref().is_some_and(|it| dead.contains(it));
            let name = if is_orphan { "queued" } else { name };
            *counts.entry(name).or_default() += count.unsigned_abs();
            if name == "queued" {
                oldest_wait = oldest_wait.max(time_at(*since).elapsed().unwrap_or_default());
            }
        }
        let count = |name| counts.get(name).copied().unwrap_or(0);
        Ok(QueueStats {
            queued: count("queued"),
            running: count("running"),
            done: count("done"),
            failed: count("failed"),
            ignored: count("ignored"),
            dismissed: count("dismissed"),
            accepted: count("accepted"),
            merged: count("merged"),
            refused: count("refused"),
            oldest_wait,
            reactors: self.reactors().await?.len() as u64,
        })
    }

    /// [`QueueStats::refused`] alone, which is cheap enough to watch.
    pub async fn refused_events(&self) -> Result<u64, Error> {
        let refused = sqlx::query_scalar::<_, i64>("SELECT refused FROM event_stream");
        Ok(self.read(refused.fetch_one(self.pool())).await?.unsigned_abs())
    }

    /// The reactions in these states, as of one moment, in the order of their events.
    pub async fn reactions(&self, states: &[ReactionState]) -> Result<Vec<ReactionRecord>, Error> {
        let select = sqlx::query(
            "SELECT reactions.id, state, since, event, tag, shown, file, name, function, job,
                 controller, remark
             FROM reactions JOIN events ON events.id = event
             WHERE state IN ($1, $2, $3, $4, $5, $6) ORDER BY event, reactions.id",
        );
        let wanted =
            ReactionState::ALL.iter().map(|state| states.contains(state).then(|| state.keyword()));
        let select = wanted.fold(select, |select, state| select.bind(state));
        let rows = self.read(select.fetch_all(self.pool())).await?;
        let mut records: Vec<_> = rows.iter().map(read_record).collect::<Result<_, _>>()?;
        let is_running = |record: &ReactionRecord| record.state == ReactionState::Running;
        let running = records.iter().filter(|record| is_running(record));
        let dead =
            self.dead_among(running.filter_map(|it| it.controller.as_deref()).collect()).await?;
        for record in records.iter_mut().filter(|record| is_running(record)) {
            if record.controller.as_ref().is_some_and(|controller| dead.contains(controller)) {
                record.state = ReactionState::Queued;
            }
        }
        Ok(records)
    }

    async fn dead_among(&self, controllers: HashSet<&str>) -> Result<HashSet<String>, Error> {
        let mut dead = HashSet::new();
        for controller in controllers {
            if !self.is_alive(controller).await? {
                dead.insert(controller.to_owned());
            }
        }
        Ok(dead)
    }
}

fn read_record(row: &AnyRow) -> Result<ReactionRecord, sqlx::Error> {
    let keyword: String = row.try_get("state")?;
    let state = ReactionState::ALL.iter().copied().find(|state| state.keyword() == keyword);
    Ok(ReactionRecord {
        id: row.try_get("id")?,
        state: state
            .ok_or_else(|| sqlx::Error::Decode(format!("no state is '{keyword}'").into()))?,
        since: time_at(row.try_get("since")?),
        event: row.try_get("event")?,
        tag: shown_tag(row)?,
        origin: ReactionOrigin::read(row)?,
        job: row.try_get("job")?,
        controller: row.try_get("controller")?,
        remark: row.try_get("remark")?,
    })
}
