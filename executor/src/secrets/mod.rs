//! Keeping secrets out of what a job tells and stores. Nothing here is on the way to a host.

mod assignments;
mod diffs;
mod keys;
mod known;
mod normal_form;
mod operator;
mod pillar_files;
mod problems;
mod ranges;
mod reports;
mod shapes;
mod spellings;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use push_compiler::{FileChange, Roots, SecretObserver, Selection, Tree, yaml};
use push_transport::Stream;
use push_value::{Map, Value};

use crate::model::{Job, Task};
use ranges::{mask, mask_text};

pub(crate) use keys::SecretKeys;
pub(crate) use known::Known;
pub(crate) use operator::RecordingOperator;
pub use ranges::REDACTED;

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
    /// Set once the pillar files have been read: whether any of them computes its values.
    scanned: OnceLock<bool>,
    /// The job asks for a value by a secret key, as `pillar.get db:password` does.
    is_asked_for: AtomicBool,
    hidden_lines: Mutex<diffs::HiddenLines>,
    /// The followed outputs whose last lines were part of a private key.
    open_keys: Mutex<Vec<(Arc<str>, Stream)>>,
}

impl Secrets {
    /// For data that belongs to no job.
    pub(crate) fn of_data(keys: &SecretKeys, data: &Value) -> Self {
        let secrets = Self::new(keys.clone(), Arc::default(), Roots::default());
        let mut found = Vec::new();
        keys.collect_value(data, false, &mut found);
        secrets.0.known.learn(found);
        secrets
    }

    /// `logins` are the passwords that do not come from the roster.
    pub(crate) fn new(keys: SecretKeys, logins: Arc<Known>, pillar_roots: Roots) -> Self {
        Self(Arc::new(Inner {
            keys,
            known: Known::default(),
            decrypted: Known::default(),
            logins,
            pillar_roots,
            scanned: OnceLock::new(),
            is_asked_for: AtomicBool::new(false),
            hidden_lines: Mutex::default(),
            open_keys: Mutex::default(),
        }))
    }

    /// Learns the secrets that a job brings, and from now on those that come out of its tree.
    pub(crate) fn collect_from_job<'p>(
        &self,
        job: &Job,
        tree: &Tree,
        passwords: impl Iterator<Item = &'p str>,
    ) {
        self.0.known.learn(passwords);
        self.0.known.learn(self.given(job));
        if let Task::Call { call, .. } = &job.task {
            let words = call.args.iter().chain(call.kwargs.get("key")).filter_map(Value::as_str);
            let mut keys = words.flat_map(|path| path.split(':'));
            let is_asked_for = keys.any(|key| self.0.keys.is_secret(key));
            self.0.is_asked_for.fetch_or(is_asked_for, Ordering::Relaxed);
        }
        tree.set_secret_observer(Arc::new(self.clone()));
    }

    pub(crate) fn learn(&self, secrets: &[String]) {
        self.0.known.learn(secrets.iter().map(String::as_str));
    }

    /// The secrets in a job's own arguments.
    fn given(&self, job: &Job) -> Vec<Vec<u8>> {
        let keys = &self.0.keys;
        let mut found = job.secrets.iter().map(|secret| secret.as_bytes().to_vec()).collect();
        keys.collect(&job.pillar, &mut found);
        match &job.task {
            Task::Run(command) => keys.collect_text(command.as_bytes(), &mut found),
            Task::Call { call, .. } => {
                keys.collect(&call.kwargs, &mut found);
                call.args.iter().for_each(|word| keys.collect_value(word, false, &mut found));
            }
            Task::Apply(selection) | Task::Show(selection) | Task::Orchestrate(selection) => {
                self.collect_selection(selection, &mut found);
            }
            _ => {}
        }
        found
    }

    /// The secrets that the store would hold if it kept `job` as it is.
    pub(crate) fn list_in_job(&self, job: &Job) -> Vec<String> {
        let json = serde_json::to_vec(job).unwrap_or_default();
        self.listed(self.given(job), [json])
    }

    /// The secrets that `data` has, for a job that will be given it under other keys.
    pub(crate) fn list_in(&self, data: &Value) -> Vec<String> {
        let (mut found, mut scalars) = (Vec::new(), Vec::new());
        self.0.keys.collect_value(data, false, &mut found);
        keys::collect_all(data, &mut scalars);
        self.listed(found, scalars)
    }

    /// Those that were `found` already, and the known ones in `texts`.
    fn listed(
        &self,
        mut found: Vec<Vec<u8>>,
        texts: impl IntoIterator<Item = Vec<u8>>,
    ) -> Vec<String> {
        for text in texts {
            found.extend(ranges::merged(self.find(&text)).into_iter().map(|it| text[it].to_vec()));
        }
        let found = found.iter().filter(|secret| !secret.is_empty());
        found.map(|secret| String::from_utf8_lossy(secret).into_owned()).unique().collect()
    }

    fn collect_selection(&self, selection: &Selection, found: &mut Vec<Vec<u8>>) {
        match selection {
            Selection::Single { name, arguments, .. } => {
                self.collect_state(&name.into(), arguments, found);
            }
            // An ID such as `rotate-secrets` is no secret key.
            Selection::High(states) => {
                states.values().for_each(|state| self.0.keys.collect_value(state, false, found));
            }
            Selection::Excluding { selection, .. } => self.collect_selection(selection, found),
            _ => {}
        }
    }

    fn collect_state(&self, name: &Value, arguments: &Map, found: &mut Vec<Vec<u8>>) {
        let keys = &self.0.keys;
        keys.collect_value(name, false, found);
        for (key, value) in arguments {
            let is_secret = match key.as_str() {
                // Its keys are packages, such as `passwd`.
                Some("pkgs") => continue,
                Some("value") => keys.is_variable(name) || keys.names_secret(arguments),
                _ => keys.covers(key),
            };
            keys.collect_value(value, is_secret, found);
        }
    }

    /// Has the survey overlap the logins. Without a thread, the first reader does it.
    pub(crate) fn start_scan(&self) {
        if self.0.scanned.get().is_none() {
            let secrets = self.clone();
            let _ = std::thread::Builder::new().spawn(move || secrets.scan());
        }
    }

    /// Learns what the pillar files spell out. So a value is known even if the host whose pillar
    /// has it comes later, is not targeted or does not compile, and in jobs that need no pillar.
    fn scan(&self) -> bool {
        *self.0.scanned.get_or_init(|| {
            let texts = self.0.pillar_roots.data_files().collect_vec();
            self.0
                .known
                .learn(texts.iter().flat_map(|text| pillar_files::literals(text, &self.0.keys)));
            texts.iter().any(|text| pillar_files::is_computed(text))
        })
    }

    pub(crate) fn has_computed_files(&self) -> bool {
        self.scan()
    }

    fn sources(&self) -> [&Known; 3] {
        self.scan();
        [&self.0.known, &self.0.decrypted, &self.0.logins]
    }

    /// Whether this is one of the secrets, however short.
    fn is_known(&self, text: &[u8]) -> bool {
        self.sources().iter().any(|known| known.contains(text))
    }

    /// Where `text` has secrets. The ranges come in no order, and may overlap.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = shapes::find(text, &self.0.keys);
        found.extend(self.sources().iter().flat_map(|known| known.find(text)));
        if self.sources().iter().any(|known| known.has_short()) {
            let values = assignments::find(text, &self.0.keys);
            found.extend(values.filter_map(|value| {
                let word = assignments::first_word(text, &value);
                [value, word].into_iter().find(|range| self.is_known(&text[range.clone()]))
            }));
        }
        found
    }

    fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match str::from_utf8(bytes) {
            Ok(text) if diffs::is_unified(text) => mask(bytes, self.find_in_diff(text)),
            _ => mask(bytes, self.find(bytes)),
        }
    }

    pub(crate) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match diffs::is_unified(text) {
            true => mask_text(text, self.find_in_diff(text)),
            false => mask_text(text, self.find(text.as_bytes())),
        }
    }

    /// The next lines of a followed output, in which a private key may have begun earlier.
    fn next_lines(&self, output: (Arc<str>, Stream), lines: &[u8]) -> Vec<u8> {
        let mut open = self.0.open_keys.lock();
        let was_open = open.extract_if(.., |it| *it == output).count() > 0;
        let header = if was_open { shapes::KEY_HEADER } else { b"" };
        let text = [header, lines].concat();
        open.extend(shapes::ends_in_key(&text).then_some(output));
        drop(open);
        let own = |range: Range<usize>| {
            Some(
                range.start.saturating_sub(header.len())
                    ..range.end.checked_sub(header.len() + 1)? + 1,
            )
        };
        mask(lines, self.find(&text).into_iter().filter_map(own).collect()).into_owned()
    }
}

impl SecretObserver for Secrets {
    fn redact(&self, text: &str) -> String {
        self.text(text).into_owned()
    }

    fn pillar(&self, pillar: &Map) {
        let mut found = Vec::new();
        self.0.keys.collect(pillar, &mut found);
        self.0.known.learn(found);
    }

    fn states(&self, states: &mut dyn Iterator<Item = (&Value, &Map)>) {
        let mut found = Vec::new();
        states.for_each(|(name, arguments)| self.collect_state(name, arguments, &mut found));
        self.0.known.learn(found);
    }

    fn holds_secret(&self, text: &[u8]) -> bool {
        !self.find(text).is_empty()
    }

    fn file_change(&self, change: &FileChange) {
        self.learn_change(change);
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
