//! Turns events into jobs, by the `reactor:` map of Salt's `master` file. Nothing here prints.
//!
//! A [`Reactor`] serves the store's queue. A [`Queue`] looks at it and retries what has failed,
//! whether or not a reactor runs.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod dispatch;
mod error;
mod http;
mod log;
mod plan;
mod queue;
mod reactor;
mod status;
mod upkeep;
mod verdict;
mod waits;
mod worker;

pub use error::Error;
pub use log::{Level, Log};
pub use push_store::{QueueStats, ReactionState};
pub use queue::Queue;
pub use reactor::{JobDefaults, Reactor};
pub use status::{Reaction, ReactorStatus, Status};
