//! `source_hash` and its kin: what a download must be, and when an earlier one will do.

use std::path::{Path, PathBuf};

use push_value::Value;

use super::Sources;
use super::checksum::Checksum;
use crate::args::Arguments;
use crate::facts::{Facts, PlanError};
use crate::host::download::{Download, is_remote, redacted};

/// By default a URL is downloaded for each use, and taken as it comes.
#[derive(Clone, Default)]
pub(super) struct Verification {
    /// `source_hash`: a hash, or where a file of them is.
    pub(super) hash: Option<String>,
    /// The names to look for in such a file, before the source's own.
    names: Vec<String>,
    needs_hash: bool,
    skips: bool,
    keeps: bool,
    ignores_certificates: bool,
}

impl Verification {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["sig_backend"]);
        arguments.unsupported(&[
            "signature",
            "source_hash_sig",
            "signed_by_any",
            "signed_by_all",
            "keyring",
            "gnupghome",
        ]);
        let about = "The source's hash, such as `sha256=...`; or the URL or path of a file of hashes. A download needs it.";
        let hash = arguments
            .value("source_hash", about)
            .filter(|hash| hash.is_truthy())
            .map(Value::to_string);
        let name = arguments.text("source_hash_name", "The name to look for in a file of hashes.");
        let skips = arguments.is_set(
            "skip_verify",
            "Take a download without a hash, and do not fetch it again while it is kept.",
        );
        let follows = arguments
            .is_set("use_etag", "Take a download without a hash, and fetch it again on every run.");
        let keeps =
            arguments.flag("keep_source", "Keep a download in the host's cache. On by default.");
        let own_name = arguments.name();
        Self {
            hash,
            names: name
                .into_iter()
                .chain([last_name(&own_name).to_owned()])
                .filter(|name| !name.is_empty())
                .collect(),
            needs_hash: !skips && !follows,
            skips,
            keeps: keeps.unwrap_or(true) && !follows,
            ignores_certificates: arguments
                .flag("verify_ssl", "Check the server's certificate. On by default.")
                == Some(false),
        }
    }

    /// Whether a source is taken to stay as it was when it was first downloaded.
    pub(super) fn trusts_earlier_download(&self) -> bool {
        self.skips && self.keeps
    }

    /// The hash that `url` must have, if any. `given` is its `source_hash`.
    pub(super) fn checksum(
        &self,
        facts: &Facts,
        url: &str,
        given: Option<&str>,
        saltenv: &str,
    ) -> Result<Option<Checksum>, PlanError> {
        let Some(given) = given.filter(|_| !self.skips) else {
            if self.needs_hash && is_remote(url) {
                return Err(PlanError::failed(format!(
                    "{} needs a `source_hash`, or else `skip_verify: True`",
                    redacted(url)
                )));
            }
            return Ok(None);
        };
        if !given.starts_with('/') && !given.contains("://") {
            let reason = "`source_hash` must be an md5, sha1 or sha2 hash of the right length, or the URL or path of a file of them";
            return Checksum::parse(given).map(Some).ok_or_else(|| PlanError::failed(reason));
        }
        let mut list = Sources::single(given, saltenv.to_owned());
        list.verification.ignores_certificates = self.ignores_certificates;
        let list = facts.bytes_of(&list.first(facts)?.content(facts, given, None)?)?;
        let names: Vec<_> =
            self.names.iter().map(String::as_str).chain([last_name(url), url]).collect();
        let found = Checksum::find(&String::from_utf8_lossy(&list), &names);
        found
            .map(Some)
            .ok_or_else(|| PlanError::failed(format!("there is no hash in {}", redacted(given))))
    }

    /// Where the host has `url`, once it has been downloaded.
    pub(super) fn download(
        &self,
        facts: &Facts,
        url: &str,
        checksum: Option<&Checksum>,
    ) -> Result<PathBuf, PlanError> {
        if let Some(downloaded) = facts.downloaded(url) {
            return downloaded.map(Path::to_owned);
        }
        let cached = facts.host().cached("sources", url);
        let will_do = match checksum {
            Some(checksum) => self.keeps && checksum.fits(facts, &cached)?,
            None => self.trusts_earlier_download() && facts.is_file(&cached)?,
        };
        if will_do {
            return Ok(cached);
        }
        Err(PlanError::Downloads(Box::new(Download {
            url: url.to_owned(),
            verify_ssl: !self.ignores_certificates,
            has_hash: checksum.is_some(),
            is_kept: self.keeps,
        })))
    }
}

/// The name of the file at a path or URL.
pub(crate) fn last_name(url: &str) -> &str {
    let path = if url.contains("://") { url.split(['?', '#']).next() } else { None };
    path.unwrap_or(url).rsplit('/').next().unwrap_or_default()
}
