//! One line of a `known_hosts` file.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use itertools::Itertools;
use md5::Md5;
use push_transport::hashed_host_name;
use push_value::{Value, map};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::authorized_key::is_base64;

/// What a hashed name starts with.
const HASHED: &str = "|1|";

#[derive(Clone, Debug)]
pub(super) struct HostKey {
    pub(super) hosts: String,
    pub(super) kind: String,
    pub(super) key: String,
}

impl HostKey {
    /// `None` for a comment, and for a line with a marker such as `@revoked`.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let (hosts, kind, key) = line.split_whitespace().map(str::to_owned).next_tuple()?;
        (!hosts.starts_with(['#', '@']) && is_base64(&key)).then_some(Self { hosts, kind, key })
    }

    /// A pattern is about other servers too, so it does not count.
    pub(super) fn is_of(&self, host: &str) -> bool {
        match self.hosts.strip_prefix(HASHED).and_then(|rest| rest.split_once('|')) {
            Some((salt, _)) => BASE64_STANDARD
                .decode(salt)
                .is_ok_and(|salt| hashed_host_name(host, &salt) == self.hosts),
            None => self.hosts.split(',').any(|name| name.eq_ignore_ascii_case(host)),
        }
    }

    /// In hex with colons, as Salt writes it, or as OpenSSH prints it. Its length tells the hash.
    pub(super) fn has_fingerprint(&self, fingerprint: &str) -> bool {
        let blob = self.blob();
        if let Some(text) = fingerprint.strip_prefix("SHA256:") {
            return text == BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&blob));
        }
        let digits = fingerprint.trim_start_matches("MD5:").replace(':', "");
        let sums: [&[u8]; 5] = [
            &Md5::digest(&blob),
            &Sha1::digest(&blob),
            &Sha256::digest(&blob),
            &Sha384::digest(&blob),
            &Sha512::digest(&blob),
        ];
        hex::decode(digits).is_ok_and(|wanted| sums.contains(&&wanted[..]))
    }

    pub(super) fn to_value(&self) -> Value {
        let sum = Sha256::digest(self.blob());
        let fingerprint = sum.iter().map(|byte| format!("{byte:02x}")).join(":");
        map! { "hostname" => &self.hosts, "key" => &self.key, "enc" => &self.kind, "fingerprint" => fingerprint }.into()
    }

    fn blob(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.key).unwrap_or_default()
    }
}

impl fmt::Display for HostKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.hosts, self.kind, self.key)
    }
}

/// The name as `ssh-keygen -H` hides it.
pub(super) fn hide(host: &str) -> String {
    hashed_host_name(host, &rand::random::<[u8; 20]>())
}
