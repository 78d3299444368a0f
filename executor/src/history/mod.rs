//! The record of jobs: writing it as they run, and what callers can do with it.

mod claim;
mod encryption;
mod info;
mod jobs;
mod journal;
mod kill;
mod lazy_store;
mod recorder;
mod recording;
mod replay;
mod rerun;
mod saved_plan;
mod stored;
mod tally;
mod tree_snapshot;
mod undo;

pub(crate) use claim::Claim;
pub use encryption::Cipher;
pub use info::{JobInfo, JobStatus};
pub use jobs::Jobs;
pub(crate) use journal::Journal;
pub(crate) use lazy_store::LazyStore;
pub(crate) use recorder::{Recorder, TakenOver, warn_if_slow};
pub(crate) use recording::{Message, Recording, ResumedRecord};
pub use replay::Replay;
pub use rerun::Rerun;
pub use saved_plan::SavedPlan;
pub(crate) use saved_plan::{HostPlan, Payload, checksum};
pub(crate) use stored::{Header, LogRecord, Request, StoredSettings, encode, outline};
pub(crate) use tally::Tally;
pub(crate) use tree_snapshot::TreeSnapshot;
