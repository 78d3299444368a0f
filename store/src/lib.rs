//! The durable record of jobs, events and reactions: one database, in SQLite or PostgreSQL.
//!
//! Both run the same SQL. It keeps to `$1` parameters and to the types `BIGINT` and `TEXT`, which
//! both read alike. PostgreSQL's text cannot hold a NUL, so text from outside is stored as JSON.
//!
//! This crate serves `push-executor` and `push-reactor`, and is not a stable interface.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod config;
mod controller;
mod error;
mod events;
mod folder;
mod jobs;
mod lease;
mod reactions;
mod schema;
mod store;
mod writer;

pub use config::{Config, Location, PostgresUrl};
pub use controller::process_name;
pub use error::Error;
pub use events::{
    Bell, EventRetention, Follower, NewEvent, PublishError, QueueRules, Receipt, RedactedEvent,
    StoredEvent,
};
pub use jobs::{JobEnd, JobRow, JobUpdate, LogEntry, LogKind, NewJob};
pub use reactions::{
    Claim, Ending, Origin, Part, PlannedJob, QueueStats, ReactionRecord, ReactionState,
    ReactorRecord,
};
pub use store::{Store, now};
pub use writer::Durability;
