//! `ssh.recv_known_host_entries`

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use md5::Md5;
use push_transport::{Command, End};
use push_value::{Map, map};
use sha2::{Digest, Sha256};

use super::keyscan::Keyscan;
use crate::args::{Arguments, Function};
use crate::builtin::network::machine;
use crate::host::Action;
use crate::host::tool::NOT_FOUND;
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "ssh.recv_known_host_entries(hostname, enc, port, hash_known_hosts, timeout, fingerprint_hash_type)",
    "A server's public keys, as the host's ssh-keyscan sees them; nothing if it does not answer.",
    receive,
)];

fn receive(arguments: &mut Arguments) -> Action {
    let server = machine(arguments, "hostname", "The server.");
    let kind = arguments.text("enc", "Only keys of this type.");
    let port = arguments.text("port", "The server's port.");
    let seconds = arguments.text("timeout", "Seconds to wait. By default 5.");
    let hashes = arguments.flag("hash_known_hosts", "Hash the server's name. On by default.");
    let hashes_name = hashes != Some(false);
    let script =
        Keyscan { server: &server, port, kind: kind.as_deref(), seconds, hashes_name }.script();
    let fingerprint: fn(&[u8]) -> Vec<u8> =
        match arguments.text("fingerprint_hash_type", "`sha256` (the default) or `md5`.") {
            Some(kind) if kind.eq_ignore_ascii_case("md5") => |key| Md5::digest(key).to_vec(),
            kind => {
                if kind.is_some_and(|kind| !kind.eq_ignore_ascii_case("sha256")) {
                    arguments.reject(
                        "fingerprint_hash_type",
                        "`fingerprint_hash_type` must be sha256 or md5",
                    );
                }
                |key| Sha256::digest(key).to_vec()
            }
        };
    Action::new(move |host| async move {
        let output = host.run(&Command::script(script)).await?;
        if output.end == End::Exited(NOT_FOUND) {
            return Err(Error::failed("the host has no ssh-keyscan"));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let entries = text.lines().filter_map(|line| entry(line, fingerprint)).collect_vec();
        Ok(Some(entries).filter(|entries| !entries.is_empty()))
    })
}

fn entry(line: &str, fingerprint: fn(&[u8]) -> Vec<u8>) -> Option<Map> {
    let (name, kind, key) =
        line.split(' ').collect_tuple::<(_, _, _)>().filter(|(name, ..)| *name != "#")?;
    let hash = fingerprint(&BASE64_STANDARD.decode(key).ok()?);
    let hash = hash.iter().map(|byte| format!("{byte:02x}")).join(":");
    Some(map! { "hostname" => name, "key" => key, "enc" => kind, "fingerprint" => hash })
}
