//! Keeping secrets out of what a job tells and stores. Nothing here is on the way to a host.

mod assignments;
mod diffs;
mod keys;
mod known;
mod operator;
mod problems;
mod reports;
mod spellings;
mod survey;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use push_compiler::{Roots, Tree, Witness, yaml};
use push_value::{Map, Value};

use crate::fleet::Parts;
use crate::{Job, Selection, Task};
pub(crate) use keys::SecretKeys;
pub(crate) use known::Known;
pub(crate) use operator::Overheard;

/// What stands in a secret's place, whatever its length.
pub const REDACTED: &str = "**********";

/// The secrets of one job and its steps, from all of its hosts. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Secrets(Arc<Inner>);

struct Inner {
    keys: SecretKeys,
    known: Known,
    /// Decrypted values, which are secret under any key.
    decrypted: Known,
    /// What the environment and the operator have given the fleet to log in with.
    logins: Arc<Known>,
    pillar_roots: Roots,
    surveyed: OnceLock<()>,
    /// The job asks for a value by a secret key, as `pillar.get db:password` does.
    is_asked_for: AtomicBool,
}

impl Secrets {
    pub(crate) fn new(fleet: &Parts, job: &Job, tree: &Tree) -> Self {
        let secrets = Self(Arc::new(Inner {
            keys: fleet.secret_keys.clone(),
            known: Known::default(),
            decrypted: Known::default(),
            logins: fleet.connections.logins.clone(),
            pillar_roots: tree.pillar_roots().clone(),
            surveyed: OnceLock::new(),
            is_asked_for: AtomicBool::new(false),
        }));
        secrets.attend(fleet, job, tree);
        secrets
    }

    /// Learns the secrets that a job brings, and from now on those that come out of its tree.
    pub(crate) fn attend(&self, fleet: &Parts, job: &Job, tree: &Tree) {
        let passwords = fleet.inventory.entries().flat_map(|entry| {
            [&entry.password, &entry.sudo_password, &entry.key_passphrase].into_iter().flatten()
        });
        self.0.known.learn(passwords.map(|password| password.expose()));
        self.learn(&job.pillar);
        if let Task::Call { call, .. } = &job.task {
            self.learn(&call.kwargs);
            let words = call.args.iter().chain(call.kwargs.get("key")).filter_map(Value::as_str);
            let mut keys = words.flat_map(|path| path.split(':'));
            let is_asked_for = keys.any(|key| self.0.keys.is_secret(key));
            self.0.is_asked_for.fetch_or(is_asked_for, Ordering::Relaxed);
        }
        if let Task::Apply(Selection::Single { arguments, .. }) = &job.task {
            self.learn(arguments);
        }
        tree.set_witness(Arc::new(self.clone()));
    }

    /// Learns all that stands under a secret key, however deep.
    pub(crate) fn learn(&self, data: &Map) {
        let mut found = Vec::new();
        self.0.keys.collect(data, &mut found);
        self.0.known.learn(found);
    }

    /// Has the survey overlap the logins. Without a thread, the first reader does it.
    pub(crate) fn start_survey(&self) {
        if self.0.surveyed.get().is_none() {
            let secrets = self.clone();
            let _ = std::thread::Builder::new().spawn(move || secrets.survey());
        }
    }

    /// Learns what the pillar files spell out. So a value is known even if the host whose pillar
    /// has it comes later, is not targeted or does not compile, and in jobs that need no pillar.
    fn survey(&self) {
        self.0.surveyed.get_or_init(|| {
            let texts = self.0.pillar_roots.data_files();
            self.0.known.learn(texts.flat_map(|text| survey::literals(&text, &self.0.keys)));
        });
    }

    fn sources(&self) -> [&Known; 3] {
        self.survey();
        [&self.0.known, &self.0.decrypted, &self.0.logins]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sources().iter().all(|known| known.is_empty())
    }

    /// Whether this is one of the secrets, however short.
    fn is_known(&self, text: &[u8]) -> bool {
        self.sources().iter().any(|known| known.contains(text))
    }

    /// Where `text` has secrets. The ranges come in no order, and may overlap.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        self.sources().iter().for_each(|known| known.find(text, &mut found));
        if self.sources().iter().any(|known| known.has_short()) {
            let values = assignments::find(text, &self.0.keys);
            found.extend(values.filter_map(|value| {
                let word = assignments::first_word(text, &value);
                [value, word].into_iter().find(|range| self.is_known(&text[range.clone()]))
            }));
        }
        found
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        !self.find(text.as_bytes()).is_empty()
    }

    pub(crate) fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        mask(bytes, self.find(bytes))
    }

    pub(crate) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match diffs::is_unified(text) {
            true => self.diff(text),
            false => mask_text(text, self.find(text.as_bytes())),
        }
    }

    fn diff<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found = merged(self.find(text.as_bytes()));
        found.extend(diffs::former_secrets(text, &found, &self.0.keys));
        mask_text(text, found)
    }
}

impl Witness for Secrets {
    fn pillar(&self, pillar: &Map) {
        self.learn(pillar);
    }

    fn decrypted(&self, plain: &[u8]) {
        if self.0.decrypted.contains(plain) {
            return;
        }
        // A whole file may have been encrypted, whose values are then used one by one.
        let mut found = vec![plain.to_vec()];
        if let Ok(Ok(data @ Value::Map(_))) = str::from_utf8(plain).map(yaml::load) {
            keys::collect_all(&data, &mut found);
        }
        self.0.decrypted.learn(found);
    }
}

/// In order, and with those that overlap made one.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}

fn mask(text: &[u8], ranges: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    if ranges.is_empty() {
        return text.into();
    }
    let (mut masked, mut copied) = (Vec::with_capacity(text.len()), 0);
    for range in merged(ranges) {
        masked.extend(&text[copied..range.start]);
        masked.extend(REDACTED.bytes());
        copied = range.end;
    }
    masked.extend(&text[copied..]);
    masked.into()
}

fn mask_text(text: &str, ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    match mask(text.as_bytes(), ranges) {
        Cow::Borrowed(_) => text.into(),
        // A binary secret may have matched part of a character.
        Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
    }
}
