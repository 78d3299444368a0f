//! What hosts last answered the mine, for a run in which one of them gives no answer.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use push_inventory::RosterEntry;
use push_value::Value;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::private_files;
use crate::secrets::Secrets;

const FORMAT: u32 = 1;

/// One file for each host and question, so that runs side by side cannot lose each other's.
pub(crate) struct MineCache {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    time: SystemTime,
    /// Empty if the host had no value to give, which differs from a null.
    #[serde(with = "push_value::exact")]
    values: Vec<Value>,
}

impl MineCache {
    pub(crate) fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("mine") }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The answer and its age. A file that is damaged, or in another format, counts as none.
    pub(crate) fn load(
        &self,
        entry: &RosterEntry,
        question: &str,
    ) -> Option<(Option<Value>, Duration)> {
        let json = fs::read(self.path(entry, question)).ok()?;
        let Record { format, time, mut values } = serde_json::from_slice(&json).ok()?;
        (format == FORMAT).then(|| (values.pop(), time.elapsed().unwrap_or_default()))
    }

    /// An answer with a secret in it is not kept, and neither is the older one that it outdates.
    pub(crate) fn save(
        &self,
        entry: &RosterEntry,
        question: &str,
        mut answer: Option<Value>,
        secrets: &Secrets,
    ) -> io::Result<()> {
        let path = self.path(entry, question);
        if answer.as_mut().is_some_and(|value| secrets.value(value)) {
            return private_files::remove(&path);
        }
        let record =
            Record { format: FORMAT, time: SystemTime::now(), values: Vec::from_iter(answer) };
        private_files::replace(&path, &serde_json::to_vec(&record)?)
    }

    /// The address counts, because two rosters may use one id for different hosts.
    fn path(&self, entry: &RosterEntry, question: &str) -> PathBuf {
        let key = format!("{}\0{}\0{}\0{question}", entry.id, entry.host, entry.port.unwrap_or(0));
        self.folder.join(hex::encode(Sha256::digest(key)) + ".json")
    }
}
