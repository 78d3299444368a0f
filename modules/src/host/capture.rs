//! What a dry run has read and rendered, for a plan that is saved.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use parking_lot::Mutex;
use push_compiler::Call;
use push_value::Value;
use serde::{Deserialize, Serialize};

use super::Host;
use crate::fs::Digest;
use crate::result::Error;

/// Begins an observation that is only a digest.
const HIDDEN: char = '#';

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Capture {
    /// By subject, such as `user deploy`.
    observed: BTreeMap<String, String>,
    /// The grains that templates have read.
    grains: BTreeSet<String>,
    /// The calls of templates that only read the host.
    calls: Vec<(String, Call)>,
    /// The output of file templates.
    rendered: BTreeMap<String, String>,
}

impl Capture {
    /// One with the same output of templates, which has observed nothing.
    #[must_use]
    pub fn for_replay(&self) -> Self {
        Self { rendered: self.rendered.clone(), ..Self::default() }
    }

    /// A sentence for each thing that `later` has found otherwise.
    pub fn differences(&self, later: &Self) -> Vec<String> {
        let difference = |(subject, old): (&String, &String)| {
            Some(match later.observed.get(subject).filter(|new| *new != old)? {
                _ if old.starts_with(HIDDEN) => format!("{subject} has changed"),
                new => format!("{subject} has changed: it was {old}, and is {new}"),
            })
        };
        self.observed.iter().filter_map(difference).collect()
    }
}

impl Host {
    #[must_use]
    pub fn capturing(self, capture: Capture) -> Self {
        Self { capture: Some(Mutex::new(capture).into()), ..self }
    }

    pub(crate) fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    pub fn take_capture(&self) -> Capture {
        self.capture
            .as_ref()
            .map(|capture| std::mem::take(&mut *capture.lock()))
            .unwrap_or_default()
    }

    /// The output that a template has had before, or else what `render` gives.
    pub(crate) fn rendered_once<E>(
        &self,
        key: String,
        render: impl FnOnce() -> Result<Bytes, E>,
    ) -> Result<Bytes, E> {
        let Some(capture) = &self.capture else { return render() };
        if let Some(text) = capture.lock().rendered.get(&key) {
            return Ok(text.clone().into());
        }
        let bytes = render()?;
        capture.lock().rendered.insert(key, String::from_utf8_lossy(&bytes).into_owned());
        Ok(bytes)
    }

    /// Notes a subject and its value. The first value counts.
    pub(crate) fn observe(&self, observation: impl FnOnce() -> (String, String)) {
        if let Some(capture) = &self.capture {
            let (subject, value) = observation();
            capture.lock().observed.entry(subject).or_insert(value);
        }
    }

    /// Like [`Self::observe`], for a value that may not be shown.
    pub(crate) fn observe_secret(&self, observation: impl FnOnce() -> (String, String)) {
        self.observe(|| {
            let (subject, value) = observation();
            (subject, format!("{HIDDEN}{}", Digest::of(value.as_bytes()).to_hex()))
        });
    }

    pub(super) fn observe_grain(&self, name: &str, value: Option<&Value>) {
        let Some(capture) = &self.capture else { return };
        self.observe_secret(|| {
            let value = match name {
                // Those that Salt gives are each worker's own.
                "pid" | "cwd" => self.grains.get(name),
                _ => value.cloned(),
            };
            (format!("the grain {name}"), value.unwrap_or_default().to_string())
        });
        capture.lock().grains.insert(name.to_owned());
    }

    pub(super) fn observe_call(&self, own: &(String, Call), answer: &Value) {
        let Some(capture) = &self.capture else { return };
        let (function, Call { args, kwargs }) = own;
        let words = || Value::from_iter(args.iter().chain(kwargs.values()).cloned());
        self.observe_secret(|| {
            (format!("the answer of {function} to {}", words()), answer.to_string())
        });
        let calls = &mut capture.lock().calls;
        if !calls.contains(own) {
            calls.push(own.clone());
        }
    }

    /// Reads the grains and makes the calls that the templates of an `earlier` run did.
    pub async fn observe_again(&self, earlier: &Capture) -> Result<(), Error> {
        for name in &earlier.grains {
            self.observe_grain(name, self.grain(name).await?.as_ref());
        }
        let ask = async |own: &(String, Call)| {
            let answer = match self.call(&own.0, own.1.clone()).await {
                Err(Error::Failed(reason)) => reason.into(),
                answer => answer?,
            };
            self.observe_call(own, &answer);
            Ok(())
        };
        futures::future::try_join_all(earlier.calls.iter().map(ask)).await.map(drop)
    }
}
