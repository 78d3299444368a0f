//! Files as data: their content, what `stat` says of them, and edits to them.

mod check;
mod content;
mod edit;
mod paths;
mod snapshot;
mod stat;
mod text;

pub use check::Check;
pub(crate) use check::{Condition, STALE};
pub(crate) use content::{Content, Digest, LocalFile};
pub use edit::Edit;
pub(crate) use edit::{Access, Attributes, Folder, Operation};
pub(crate) use paths::{PATHS_PER_PROCESS, bytes, is_temporary, temporary_name};
pub(crate) use snapshot::{Item, Prior, Snapshot};
pub(crate) use stat::{Kind, SET_GID_BIT, SET_ID_BITS, STAMP_FORMAT, Stat};
pub(crate) use text::{Text, bytewise, join_lines};
