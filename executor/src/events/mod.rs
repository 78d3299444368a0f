//! The stream of events that the reactor acts on: what jobs put in it, and who reads it.
//! [`Event`](crate::Event), by contrast, is what one run tells its caller.

mod announcements;
mod courier;
mod encryption;
mod listening;
mod outside;
mod sending;
mod tail;

pub(crate) use courier::{Courier, Outbox};
pub use encryption::PlainEvent;
pub(crate) use listening::Listening;
pub use outside::outside_event;
pub(crate) use sending::Bus;
pub use tail::{Published, Tail};

use push_value::Map;

/// Salt's `_stamp`.
fn stamped(mut data: Map) -> Map {
    data.set("_stamp", jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string());
    data
}
