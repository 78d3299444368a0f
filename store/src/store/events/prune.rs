//! Publishers keep the stream short, so that it stays so where no reactor ever runs.

use sqlx::AnyConnection;

use crate::config::EventRetention;
use crate::database::now;
use crate::error::Error;

const HOUR: i64 = 3_600_000;
/// The stream is pruned each time it has grown by this fraction of what is kept.
const STEPS: u64 = 100;

/// How far the stream has come since it began.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) last: i64,
    pub(super) bytes: i64,
}

pub(super) async fn prune_if_due(
    database: &mut AnyConnection,
    keep: &EventRetention,
    [before, after]: [Extent; 2],
    last_pruned: i64,
) -> Result<(), Error> {
    let signed = |limit: u64| i64::try_from(limit).unwrap_or(i64::MAX);
    let step = |amount: i64, limit: u64| amount / signed(limit / STEPS).max(1);
    let steps = |extent: Extent| (step(extent.last, keep.count), step(extent.bytes, keep.bytes));
    let time = now();
    if steps(before) == steps(after) && time - last_pruned < HOUR {
        return Ok(());
    }
    let oldest_time = time - keep.milliseconds();
    let first_kept = sqlx::query_scalar(
        "SELECT id FROM events WHERE id > $1 AND bytes > $2 AND time > $3 ORDER BY id LIMIT 1",
    );
    let first_kept = first_kept.bind(after.last - signed(keep.count));
    let first_kept = first_kept.bind(after.bytes - signed(keep.bytes)).bind(oldest_time);
    let first_kept: i64 = first_kept.fetch_optional(&mut *database).await?.unwrap_or(after.last);

    let mut tally = sqlx::query(
        "UPDATE event_stream
         SET done = done + $1, ignored = ignored + $2, dismissed = dismissed + $3, pruned = $4",
    );
    for state in ["done", "ignored", "dismissed"] {
        let delete = sqlx::query("DELETE FROM reactions WHERE state = $1 AND event < $2");
        let deleted = delete.bind(state).bind(first_kept).execute(&mut *database).await?;
        tally = tally.bind(signed(deleted.rows_affected()));
    }
    tally.bind(time).execute(&mut *database).await?;

    let events = sqlx::query(
        "DELETE FROM events
         WHERE id < $1 AND NOT EXISTS (SELECT 1 FROM reactions WHERE event = events.id)",
    );
    events.bind(first_kept).execute(&mut *database).await?;
    let keys = sqlx::query("DELETE FROM event_keys WHERE time <= $1");
    keys.bind(oldest_time).execute(database).await?;
    Ok(())
}
