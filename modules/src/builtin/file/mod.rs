//! States for files, folders and links.

mod absent;
mod checksum;
mod clean;
mod contents;
mod copier;
pub(crate) mod copy;
mod decode;
mod directory;
mod encoding;
mod fetch;
pub(crate) mod functions;
mod managed;
mod node;
mod patch;
mod pattern;
mod placement;
mod presence;
mod recurse;
mod rename;
mod selection;
mod serialize;
mod source;
mod sources;
mod symlink;
mod templating;
pub(crate) mod text;
mod tidied;
mod touch;
mod transfer;
mod upload;
mod verification;
mod walk;

pub(crate) use contents::reject_null_items;
pub(super) use encoding::Encoding;
pub use fetch::fetch;
pub(crate) use source::TreePath;
pub(crate) use sources::Sources;
pub(crate) use templating::{Templating, wants_jinja};
pub(crate) use text::Target;
pub use transfer::copy;
pub(super) use upload::TempUpload;
pub(super) use verification::last_name;

use super::define;
use crate::args::Arguments;
use crate::plan::{Claim, Definition};

pub(crate) const STATES: &[Definition] = &[
    define!("file.absent", "Removes a file, a link or a whole folder.", absent::Absent::parse),
    define!("file.copy", "Copies a file or folder within the host.", copy::Copy::parse),
    define!("file.decode", "Keeps a file whose content is given in base64.", decode::Decode::parse),
    define!(
        "file.directory",
        "Keeps a folder there, with its owner and mode.",
        directory::Directory::parse
    ),
    define!("file.exists", "Fails unless a path exists.", presence::Presence::exists),
    define!("file.managed", "Keeps a file's content, owner and mode.", managed::Managed::parse),
    define!("file.missing", "Fails if a path exists.", presence::Presence::missing),
    define!("file.mknod", "Keeps a device file or a named pipe.", node::Node::parse),
    define!(
        "file.patch",
        "Applies a patch to a file or a folder, unless it has been applied.",
        patch::Patch::parse
    ),
    define!("file.recurse", "Copies a folder of the tree to the host.", recurse::Recurse::parse),
    define!("file.rename", "Moves a file or folder within the host.", rename::Rename::parse),
    define!(
        "file.serialize",
        "Keeps a file that holds data, as YAML, JSON or INI.",
        serialize::Serialize::parse
    ),
    define!(
        "file.symlink",
        "Keeps a symbolic link pointing to its target.",
        symlink::Symlink::parse
    ),
    define!("file.tidied", "Removes old or large files from a folder.", tidied::Tidied::parse),
    define!("file.touch", "Creates an empty file, or sets a file's times.", touch::Touch::parse),
];

const IN_PLACE: &str =
    "Write into the existing file, which keeps its hard links and attributes but is not atomic.";

/// Reads `name`, and lets pass what has no effect on any file state on Linux.
pub(super) fn path_name(arguments: &mut Arguments) -> String {
    arguments.ignored(&[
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
pub(super) fn writes(name: &str) -> Claim {
    Claim::Writes(if name.starts_with('/') { name } else { "/" }.into())
}

fn reads(name: &str) -> Claim {
    Claim::Reads(if name.starts_with('/') { name } else { "/" }.into())
}
