//! The pipes to a process, here or on a host, and the pacing of logins.

pub(crate) mod local;
mod pipes;
mod timing;

pub use local::local_shell;
pub(crate) use pipes::{Closed, OutputTail, PipeEvent, Pipes, Stdin};
pub(crate) use timing::{Backoff, ConnectTimer, HandshakeLimiter, HandshakePermit, semaphore};
