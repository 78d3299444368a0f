//! The controller's files and programs, each read once for the fleet.

mod ignored;
mod listing;
mod memo;
pub(crate) mod program;
mod python_modules;
mod roots;
pub(crate) mod salt;
mod url;

pub use ignored::IgnoredFiles;
pub use listing::{ListedPath, Listing, PathKind};
pub(crate) use memo::Memo;
pub use python_modules::PythonModules;
pub use roots::{FileError, Roots};
pub(crate) use roots::{Files, read_text};
pub use url::split_salt_url;

/// Which of the two trees a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TreeKind {
    State,
    Pillar,
}

/// The paths under the roots that the SLS `name` may have, the preferred one first.
pub(crate) fn sls_paths(name: &str) -> [String; 2] {
    let stem = name.replace('.', "/");
    [".sls", "/init.sls"].map(|end| format!("{stem}{end}"))
}
