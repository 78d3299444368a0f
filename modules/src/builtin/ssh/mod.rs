//! States for OpenSSH's files of public keys.

mod authorized;
mod authorized_key;
pub(crate) mod functions;
mod host_key;
mod key_file;
mod keyscan;
mod known_hosts;
mod server;

use super::define;
use crate::args::Function;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "ssh_auth.absent",
        "Takes a key out of a user's authorized keys.",
        authorized::Keys::absent
    ),
    define!(
        "ssh_auth.manage",
        "Keeps a user's authorized keys to those listed.",
        authorized::Keys::managed
    ),
    define!(
        "ssh_auth.present",
        "Keeps a key among a user's authorized keys.",
        authorized::Keys::present
    ),
    define!(
        "ssh_known_hosts.absent",
        "Takes a server's keys out of a known_hosts file.",
        known_hosts::Absent::parse
    ),
    define!(
        "ssh_known_hosts.present",
        "Keeps a server's key in a known_hosts file.",
        known_hosts::Present::parse
    ),
];

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "ssh.set_auth_key(user, key, enc, comment, options, config)",
    "Authorizes a key, and says `new`, `replace` or `no change`.",
    authorized::set_auth_key,
)];
