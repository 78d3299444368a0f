//! Turns events into jobs, by the `reactor:` map of Salt's `master` file. Nothing here prints.
//!
//! A [`Reactor`] serves the store's queue. A [`Queue`] looks at it and retries what has failed,
//! whether or not a reactor runs.
//!
//! Each module uses only those before it:
//!
//! 1. `error`: why a reactor cannot start or go on.
//! 2. `log`: what it tells its operator.
//! 3. `status`: the queue and its reactors, as data.
//! 4. `queue`: looking at the queue, and retrying.
//! 5. `verdict`: what a job came to, in a line.
//! 6. `waits`: what each running reaction waits for.
//! 7. `shared`: the fleet, the store and the settings in force.
//! 8. `worker`: running one reaction.
//! 9. `http`: the endpoint that takes events.
//! 10. `reactor`: serving the queue.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod error;
mod http;
mod log;
mod queue;
mod reactor;
mod shared;
mod status;
mod verdict;
mod waits;
mod worker;

pub use error::Error;
pub use log::{Level, Log};
pub use push_store::{QueueStats, ReactionState};
pub use queue::Queue;
pub use reactor::Reactor;
pub use shared::JobDefaults;
pub use status::{Reaction, ReactorStatus, Status};
