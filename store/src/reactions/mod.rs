//! The queue of reactions.
//!
//! A reactor claims a row, stores the job that it renders to, runs that job and stores the ending.
//! Every write checks that the row is still the writer's. A row whose reactor dies, or gives up on
//! it, goes back to the queue with its job, so whoever claims it next goes on from there.

mod claim;
mod overview;
mod progress;
mod reactors;

pub use claim::Claim;
pub use overview::{Figures, ReactionRecord, ReactionState};
pub use progress::{Ending, Origin, Part, PlannedJob};
pub use reactors::ReactorRecord;
pub(crate) use reactors::stored_rules;

/// PostgreSQL's text cannot hold a NUL.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
