//! States for files, folders and links.

mod absent;
mod clean;
mod contents;
mod copier;
mod directory;
mod managed;
mod pattern;
mod placement;
mod recurse;
mod selection;
mod source;
mod symlink;
mod templating;
mod transfer;

pub(crate) use selection::Selected;
pub(crate) use source::Sources;
pub(crate) use templating::{Templating, wants_jinja};

use super::define;
use crate::state::{Arguments, Claim, Definition};

pub(super) const FUNCTIONS: &[Definition] = &[
    define!(
        "file.absent",
        "Removes a file, a link or a whole folder.",
        absent::Absent::parse
    ),
    define!(
        "file.directory",
        "Keeps a folder there, with its owner and mode.",
        directory::Directory::parse
    ),
    define!(
        "file.managed",
        "Keeps a file's content, owner and mode.",
        managed::Managed::parse
    ),
    define!(
        "file.recurse",
        "Copies a folder of the tree to the host.",
        recurse::Recurse::parse
    ),
    define!(
        "file.symlink",
        "Keeps a symbolic link pointing to its target.",
        symlink::Symlink::parse
    ),
];

/// Reads `name`, and lets pass what has no effect on any file state on Linux.
fn path_name(arguments: &mut Arguments) -> String {
    arguments.moot(&[
        "runas",
        "win_owner",
        "win_perms",
        "win_deny_perms",
        "win_inheritance",
        "win_perms_reset",
    ]);
    arguments.name()
}

/// The claim of a state that changes the path `name`. Where `~` leads is not known beforehand.
fn writes(name: &str) -> Claim {
    Claim::Writes(if name.starts_with('/') { name } else { "/" }.into())
}
