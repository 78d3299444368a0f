//! States for mounts, swap and `/etc/fstab`.

mod active;
mod fstab;
mod listed;
mod mounted;
mod options;
mod swap;
mod unmounted;

use super::define;
use crate::args::Arguments;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "mount.fstab_absent",
        "Removes a mount point's line from `/etc/fstab`.",
        listed::Absent::parse
    ),
    define!(
        "mount.fstab_present",
        "Keeps a device's line in `/etc/fstab`.",
        listed::Present::parse
    ),
    define!(
        "mount.mounted",
        "Keeps a file system mounted, and in `/etc/fstab`.",
        mounted::Mounted::parse
    ),
    define!(
        "mount.swap",
        "Keeps a swap file or device in use, and in `/etc/fstab`.",
        swap::Swap::parse
    ),
    define!("mount.unmounted", "Unmounts a file system.", unmounted::Unmounted::parse),
];

/// Without a slash at its end.
fn mount_point(name: &str) -> String {
    match name.trim_end_matches('/') {
        "" if !name.is_empty() => "/".to_owned(),
        point => point.to_owned(),
    }
}

/// A list, which may also be one text with commas.
fn option_list(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Vec<String> {
    let list = arguments.list(name, about);
    list.iter()
        .flat_map(|text| text.split_terminator(','))
        .map(|option| option.trim().to_owned())
        .collect()
}

/// How the kernel's lists and `/etc/fstab` spell what would end a field.
const ESCAPES: [(&str, &str); 4] =
    [("\\", "\\134"), (" ", "\\040"), ("\t", "\\011"), ("\n", "\\012")];

fn escape(text: &str) -> String {
    ESCAPES.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped))
}

fn unescape(text: &str) -> String {
    ESCAPES
        .iter()
        .rev()
        .fold(text.to_owned(), |text, (plain, escaped)| text.replace(escaped, plain))
}
