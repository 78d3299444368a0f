//! The durable record of jobs, events and reactions: one database, in SQLite or PostgreSQL.
//!
//! Both run the same SQL. It keeps to `$1` parameters and to the types `BIGINT` and `TEXT`, which
//! both read alike. PostgreSQL's text cannot hold a NUL, so text from outside is stored as JSON.
//!
//! This crate serves `push-executor` and `push-reactor`, and is not a stable interface.
//!
//! Each module uses only those before it:
//!
//! 1. `error`: why the store did not answer.
//! 2. `config`: where it is, and its limits.
//! 3. `database`: connections, the schema and the writer.
//! 4. `store`: jobs, events and reactions.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod config;
mod database;
mod error;
mod store;

pub use config::{Config, EventRetention, Location, PostgresUrl};
pub use database::now;
pub use database::writer::Durability;
pub use error::Error;
pub use store::events::{
    Follower, NewEvent, Notifier, PublishError, QueueRules, Receipt, RedactedEvent, StoredEvent,
};
pub use store::jobs::{JobDescription, JobEnd, JobRow, JobUpdate, LogEntry, LogKind, NewJob};
pub use store::reactions::{
    Claim, Ending, PlannedJob, QueueStats, ReactionOrigin, ReactionPart, ReactionRecord,
    ReactionState, ReactorRecord,
};
pub use store::{Store, process_name};
