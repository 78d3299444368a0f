//! What runs have recorded on a host: showing it, undoing it, and pruning what has left the tree.

mod claims;
mod drift;
mod log;
mod orphans;
mod ownership;
mod plans;
mod program;
mod query;
mod restore;
mod reversal;
mod undo;

pub use ownership::{OwnerScope, Ownership};
pub use plans::PlanStatus;
pub use program::Program;
pub use query::history;
pub use undo::undo;
