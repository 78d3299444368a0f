//! The grains that hosts had when they were last visited, for compiling without them. No run that
//! reaches a host ever reads them in place of the real ones. Beside them are the hints of which
//! calls its templates made.

use std::path::{Path, PathBuf};
use std::{fs, io};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use push_compiler::Call;
use push_inventory::RosterEntry;
use push_modules::{CallHints, Host};
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256};

use crate::model::{Task, private_files};
use crate::secrets::Secrets;

const FORMAT: i32 = 1;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// One file for each host.
pub(crate) struct GrainsCache {
    folder: PathBuf,
}

impl GrainsCache {
    pub(crate) fn new(state_dir: &Path) -> Self {
        let folder = state_dir.join("grains");
        Self { folder }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A file that is damaged, or in another format, counts as none. The next visit replaces it.
    pub(crate) fn load(&self, entry: &RosterEntry) -> Option<Map> {
        let text = fs::read(self.path(entry)).ok()?;
        let Ok(Value::Map(mut record)) = serde_json::from_slice(&text) else {
            return None;
        };
        match (record.swap_remove("format")?, record.swap_remove("grains")?) {
            (format, Value::Map(mut grains)) if format == FORMAT.into() => {
                // Only the roster names a host, whatever the file holds.
                grains.set("id", &entry.id);
                Some(grains)
            }
            _ => None,
        }
    }

    pub(crate) fn save(
        &self,
        entry: &RosterEntry,
        host: &Host,
        secrets: &Secrets,
    ) -> io::Result<()> {
        let earlier = self.load(entry);
        let mut grains = host.grains_seen(earlier.clone().unwrap_or_default());
        // The roster speaks for itself, and may have changed by then.
        grains.retain(|name, _| !entry.grains.contains_key(name));
        // Left out and not masked, so that no template is ever given a mask.
        grains.retain(|_, value| !secrets.value(value));
        if earlier.as_ref() == Some(&grains) {
            return Ok(());
        }
        let record = serde_json::to_vec(&map! { "format" => FORMAT, "grains" => grains })?;
        private_files::replace(&self.path(entry), &record)
    }

    /// Those of the last run, if it applied the same states.
    pub(crate) fn load_hints(&self, entry: &RosterEntry, task: &Task) -> CallHints {
        let Some(wanted) = hints_key(task) else { return CallHints::new() };
        let text = fs::read(self.path(entry).with_extension("calls")).unwrap_or_default();
        let (key, hints): (String, _) = serde_json::from_slice(&text).unwrap_or_default();
        if key == wanted { hints } else { CallHints::new() }
    }

    pub(crate) fn save_hints(
        &self,
        entry: &RosterEntry,
        task: &Task,
        host: &Host,
        secrets: &Secrets,
    ) -> io::Result<()> {
        let Some(key) = hints_key(task) else { return Ok(()) };
        let mut hints = host.call_hints();
        let holds_secret = |(function, call): &(String, Call)| {
            secrets.value(&mut call.clone().into_details(function).into())
        };
        hints.iter_mut().for_each(|row| row.calls.retain(|call| !holds_secret(call)));
        if hints == self.load_hints(entry, task) {
            return Ok(());
        }
        let path = self.path(entry).with_extension("calls");
        private_files::replace(&path, &serde_json::to_vec(&(key, hints))?)
    }

    /// The address is part of the name, because two rosters may use one id for different hosts.
    fn path(&self, entry: &RosterEntry) -> PathBuf {
        let [id, host] = [&entry.id, &entry.host].map(|it| utf8_percent_encode(it, ESCAPED));
        let port = entry.port.map(|port| format!(":{port}")).unwrap_or_default();
        self.folder.join(format!("{id}@{host}{port}.json"))
    }
}

fn hints_key(task: &Task) -> Option<String> {
    let Task::Apply(selection) = task else { return None };
    Some(hex::encode(&Sha256::digest(serde_json::to_vec(selection).ok()?)[..4]))
}
