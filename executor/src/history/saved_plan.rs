//! The file of a saved plan. Every later release must read it: `tests/plans/` has a sample.
//!
//! It has three lines: `push plan VERSION CHECKSUM`, the review as JSON, and the encrypted payload.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use itertools::Itertools;
use push_compiler::Graph;
use push_modules::{Capture, OwnerScope, Provenance};
use push_value::Map;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Cipher;
use super::tree_snapshot::TreeSnapshot;
use crate::model::{Error, HostReport, Job, JobId, Summary, private_files};

const MARK: &str = "push plan ";
const BOM: &str = "\u{feff}";
const VERSION: &str = "1";
const LARGEST_FILE: u64 = 1 << 30;

/// What anybody may see of a plan, without a key. It is redacted.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedPlan {
    /// That of its dry run.
    pub id: JobId,
    /// That dry run, without its pillar.
    pub job: Job,
    /// When it was saved.
    pub saved: SystemTime,
    /// Who saved it, and from what.
    pub provenance: Provenance,
    /// In roster order.
    pub reports: Vec<HostReport>,
}

/// What it takes to apply a plan.
#[derive(Serialize, Deserialize)]
pub(crate) struct Payload {
    /// The settings of `master`.
    #[serde(with = "push_value::exact")]
    pub(crate) opts: Map,
    pub(crate) secrets: Vec<String>,
    pub(crate) tree: TreeSnapshot,
    pub(crate) hosts: BTreeMap<String, HostPlan>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HostPlan {
    pub(crate) graph: Arc<Graph>,
    #[serde(with = "push_value::exact")]
    pub(crate) pillar: Map,
    pub(crate) scope: OwnerScope,
    pub(crate) capture: Capture,
    /// By tag: a state's verdict in a word, and the digest of its changes.
    pub(crate) outcomes: BTreeMap<String, (String, String)>,
    /// The orphans that it removes.
    pub(crate) pruned: Vec<String>,
}

impl SavedPlan {
    /// Reads a plan's file. It needs no key.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, &lines(path)?.0)
    }

    /// How its dry run went.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::of(&self.job);
        for report in &self.reports {
            summary.hosts.entry(report.outcome.verdict()).or_default().push(report.host.clone());
        }
        summary
    }

    pub(crate) fn open(path: &Path, cipher: &Cipher) -> Result<(Self, Payload), Error> {
        let (review, encrypted) = lines(path)?;
        let no_key = "it was saved with another key, or altered since: this controller needs the same \
                      PUSH_STORE_KEY, or the same store.key in its state folder";
        let payload = Cipher::is_encrypted(&encrypted)
            .then(|| cipher.decrypt(&owner(&review), encrypted).ok());
        let payload = payload.flatten().ok_or_else(|| Error::file(path, no_key))?;
        Ok((parse(path, &review)?, parse(path, &payload)?))
    }

    pub(crate) fn write(
        &self,
        path: &Path,
        payload: &Payload,
        cipher: &Cipher,
    ) -> Result<(), Error> {
        let failure = |error| Error::file(path, error);
        let review = serde_json::to_string(self).map_err(failure)?;
        let encrypted =
            cipher.encrypt(&owner(&review), serde_json::to_string(payload).map_err(failure)?)?;
        let text = format!(
            "{MARK}{VERSION} {}\n{review}\n{encrypted}\n",
            checksum(&[&review, &encrypted])
        );
        if text.len() as u64 > LARGEST_FILE {
            return Err(Error::file(path, "the plan would be larger than 1 GiB"));
        }
        let whole = std::path::absolute(path);
        whole
            .and_then(|path| private_files::replace(&path, text.as_bytes()))
            .map_err(|it| Error::file(path, it))
    }

    /// Removes an older plan, which must not pass for the new one. Any other file is an error.
    pub(crate) fn clear(path: &Path) -> Result<(), Error> {
        let mut start = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take((BOM.len() + MARK.len()) as u64).read_to_end(&mut start));
        let start = start.strip_prefix(BOM.as_bytes()).unwrap_or(&start);
        let is_plan = MARK.bytes().zip(start).all(|(wanted, found)| wanted == *found);
        if read.is_ok() && !(path.is_file() && is_plan) || path.is_dir() {
            return Err(Error::file(path, "it is there and is not a plan, so it is not replaced"));
        }
        private_files::remove(path).map_err(|error| Error::file(path, error))
    }
}

/// The review and the encrypted payload.
fn lines(path: &Path) -> Result<(String, String), Error> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes));
    read.map_err(|error| Error::file(path, error))?;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.trim_start_matches(BOM).trim_end().lines();
    let first = lines.next().and_then(|line| line.strip_prefix(MARK)?.split_once(' '));
    match (first, lines.collect_tuple()) {
        (None, _) => Err(Error::file(path, "it is not a saved plan")),
        (Some((VERSION, sum)), Some((review, encrypted)))
            if sum == checksum(&[review, encrypted]) =>
        {
            Ok((review.to_owned(), encrypted.to_owned()))
        }
        (Some((VERSION, _)), _) => {
            Err(Error::file(path, "the plan is damaged: its checksum does not match"))
        }
        (Some((other, _)), _) => Err(Error::file(
            path,
            format!("the plan has format {other}, and this release reads format {VERSION}"),
        )),
    }
}

fn parse<T: for<'de> Deserialize<'de>>(path: &Path, json: &str) -> Result<T, Error> {
    serde_json::from_str(json)
        .map_err(|error| Error::file(path, format!("the plan is damaged: {error}")))
}

/// The payload decrypts only beside the review that it was saved with.
fn owner(review: &str) -> String {
    format!("the plan {}", checksum(&[review]))
}

pub(crate) fn checksum(lines: &[&str]) -> String {
    let digest = lines
        .iter()
        .fold(Sha256::new(), |digest, line| digest.chain_update(line).chain_update("\n"));
    hex::encode(digest.finalize())
}
