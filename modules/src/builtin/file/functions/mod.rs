//! The execution functions `file.*`.

pub(crate) mod backups;
pub(crate) mod change;
pub(crate) mod find;
pub(crate) mod hash;
pub(crate) mod read;

use push_transport::Library;

static FILE_FUNCTIONS: Library = Library::new("file_functions", include_str!("functions.sh"));
