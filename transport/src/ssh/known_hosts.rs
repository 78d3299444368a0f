//! `known_hosts` files, parsed once and again only when they change.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::{PublicKey, PublicKeyBase64, parse_public_key_base64};
use sha1::Sha1;

use super::pattern;
use crate::config::{EnvCredentials, credentials};

pub(super) struct KnownHosts {
    files: HashMap<PathBuf, File>,
    environment: File,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    Plain,
    Authority,
    Revoked,
}

/// A line that is about the host in question.
pub(super) struct Known {
    pub(super) marker: Marker,
    pub(super) key: PublicKey,
    pub(super) place: String,
}

#[derive(Default)]
struct File {
    version: Option<(SystemTime, u64)>,
    line_count: usize,
    named: HashMap<String, Vec<Line>>,
    patterns: Vec<(String, Line)>,
    hashed: Vec<(Hmac<Sha1>, Vec<u8>, Line)>,
}

#[derive(Clone)]
struct Line {
    number: usize,
    marker: Marker,
    /// Base64, decoded only for the host that it is about.
    key: String,
}

impl KnownHosts {
    pub(super) fn with(environment: &EnvCredentials) -> Self {
        let environment = File::new(environment.known_hosts.as_deref().unwrap_or_default(), None);
        Self { files: HashMap::new(), environment }
    }

    pub(super) fn find(&mut self, path: &Path, name: &str) -> io::Result<Vec<Known>> {
        Ok(self.file(path)?.find(name, path.display()))
    }

    pub(super) fn find_in_environment(&self, name: &str) -> Vec<Known> {
        self.environment.find(name, format_args!("${}", credentials::KNOWN_HOSTS))
    }

    /// Appends one line in one write, and never touches what is there.
    pub(super) fn add(
        &mut self,
        path: &Path,
        name: &str,
        hash: bool,
        key: &PublicKey,
    ) -> io::Result<()> {
        let name = if hash {
            hashed_host_name(name, &rand::random::<[u8; 20]>())
        } else {
            name.to_owned()
        };
        let kind = if key.algorithm().is_rsa() {
            "ssh-rsa".to_owned()
        } else {
            key.algorithm().to_string()
        };
        let line = format!("{name} {kind} {}\n", key.public_key_base64());
        let file = self.file(path)?;
        if let Some(folder) = path.parent() {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let mut target = OpenOptions::new().read(true).append(true).create(true).open(path)?;
        let mut last = *b"\n";
        if let Some(offset) = target.metadata()?.len().checked_sub(1) {
            target.read_exact_at(&mut last, offset)?;
        }
        target.write_all(
            if last == *b"\n" { line.clone() } else { format!("\n{line}") }.as_bytes(),
        )?;
        file.add_line(&line);
        file.version = version(path);
        Ok(())
    }

    fn file(&mut self, path: &Path) -> io::Result<&mut File> {
        let file = self.files.entry(path.to_owned()).or_default();
        let version = version(path);
        if file.version != version {
            let bytes = if version.is_some() { fs::read(path)? } else { Vec::new() };
            *file = File::new(&String::from_utf8_lossy(&bytes), version);
        }
        Ok(file)
    }
}

impl File {
    fn new(text: &str, version: Option<(SystemTime, u64)>) -> Self {
        let mut file = Self { version, ..Self::default() };
        for line in text.trim_start_matches('\u{feff}').lines() {
            file.add_line(line);
        }
        file
    }

    fn find(&self, name: &str, origin: impl Display) -> Vec<Known> {
        let patterns = self
            .patterns
            .iter()
            .filter(|(patterns, _)| pattern::matches(patterns.split(','), name));
        let hashed = self
            .hashed
            .iter()
            .filter(|(salt, hash, _)| salt.clone().chain_update(name).verify_slice(hash).is_ok());
        let lines = self.named.get(name).into_iter().flatten();
        let lines =
            lines.chain(patterns.map(|(_, line)| line)).chain(hashed.map(|(_, _, line)| line));
        let known = |line: &Line| {
            let key = parse_public_key_base64(&line.key).ok()?;
            Some(Known { marker: line.marker, key, place: format!("{origin}:{}", line.number) })
        };
        lines.filter_map(known).collect()
    }

    /// Passes over a line that it cannot read, as `ssh` does.
    fn add_line(&mut self, text: &str) -> Option<()> {
        self.line_count += 1;
        let mut words = text.split_whitespace();
        let (marker, hosts) = match words.next()? {
            "@cert-authority" => (Marker::Authority, words.next()?),
            "@revoked" => (Marker::Revoked, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            hosts => (Marker::Plain, hosts),
        };
        let line = Line { number: self.line_count, marker, key: words.nth(1)?.to_owned() };
        if let Some(hashed) = hosts.strip_prefix("|1|") {
            let (salt, hash) = hashed.split_once('|')?;
            let salt = Hmac::new_from_slice(&BASE64_STANDARD.decode(salt).ok()?).ok()?;
            self.hashed.push((salt, BASE64_STANDARD.decode(hash).ok()?, line));
        } else if pattern::is_literal(hosts) {
            hosts.split(',').for_each(|name| {
                self.named.entry(name.to_lowercase()).or_default().push(line.clone())
            });
        } else {
            self.patterns.push((hosts.to_lowercase(), line));
        }
        Some(())
    }
}

fn version(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// The name as `ssh-keygen -H` writes it.
pub fn hashed_host_name(name: &str, salt: &[u8]) -> String {
    // HMAC takes a key of any length.
    let hash = Hmac::<Sha1>::new_from_slice(salt)
        .map(|key| key.chain_update(name.to_lowercase()).finalize().into_bytes())
        .unwrap_or_default();
    format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash))
}
