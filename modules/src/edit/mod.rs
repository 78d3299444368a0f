//! Planning edits to files, and the scripts that make many in one round trip.

mod apply;
mod archive;
mod diff;
mod draft;
mod editor;
mod gzip;
mod ownership;
mod recording;
mod request;
mod write;

pub(crate) use apply::{apply_edits, apply_reporting, edit_with};
pub(crate) use diff::unified_diff;
pub(crate) use draft::Draft;
pub use editor::Editor;
pub(crate) use ownership::{Ownership, Permissions};
pub use request::{EditFailure, EditRequest};
pub(crate) use write::{NEW_FILE, WriteOptions, backup_path, backup_suffix, write_needs};
