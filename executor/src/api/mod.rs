//! The ways into this crate: opening a fleet, and starting, checking or refusing its jobs.

mod check;
mod description;
mod fleet;
mod launch;
mod reaction;
mod refusal;
mod run;

pub use check::Findings;
pub use fleet::Fleet;
pub use reaction::Reaction;
pub use run::Run;
