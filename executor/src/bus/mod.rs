//! The stream of events that the reactor acts on: what jobs put in it, and who reads it.
//! An `Event`, by contrast, is what one run tells its caller.

mod encryption;
mod external;
mod format;
mod job_events;
mod publisher;
mod tail;

pub use encryption::PlainEvent;
pub(crate) use encryption::protect;
pub use external::outside_event;
pub(crate) use format::{fit_for_tag, stamped, to_json};
pub(crate) use publisher::{Outbox, Publisher};
pub use tail::{Published, Tail};
