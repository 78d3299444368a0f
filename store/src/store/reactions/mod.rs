//! The queue of reactions.
//!
//! A reactor claims a row, stores the job that it renders to, runs that job and stores the ending.
//! Every write checks that the row is still the writer's. A row whose reactor dies, or gives up on
//! it, goes back to the queue with its job, so whoever claims it next goes on from there.

mod claim;
mod overview;
mod progress;
mod reactors;

use sqlx::Row;
use sqlx::any::AnyRow;

pub use claim::Claim;
pub use overview::{QueueStats, ReactionRecord, ReactionState};
pub use progress::{Ending, PlannedJob, ReactionOrigin, ReactionPart};
pub use reactors::ReactorRecord;
pub(crate) use reactors::stored_rules;

/// PostgreSQL's text cannot hold a NUL.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn shown_tag(row: &AnyRow) -> Result<String, sqlx::Error> {
    let shown: Option<&str> = row.try_get("shown")?;
    let shown =
        shown.and_then(|json| serde_json::from_str::<(String, serde_json::Value)>(json).ok());
    shown.map_or_else(|| row.try_get("tag"), |(tag, _)| Ok(tag))
}
