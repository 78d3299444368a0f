//! Redacting data, results and events. Verdicts and the names of fields stay as they are.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use push_compiler::Graph;
use push_value::{Map, Value};

use super::{REDACTED, Secrets, keys};
use crate::model::{Event, Outcome, Stage, StateResult};

const TAG_SEPARATOR: &str = "_|-";
/// Keys that scripts look for. A password that is "password" must not take them with it.
const FIELDS: [&str; 9] =
    ["password", "secret", "stdout", "stderr", "retcode", "result", "changes", "comment", "return"];
/// The keys under which states report a value's past and its present.
const CHANGE_KEYS: [(&str, &str); 2] = [("old", "new"), ("before", "after")];

impl Secrets {
    pub(crate) fn event(&self, mut event: Event) -> Event {
        let mut redactor = Redactor::new(self);
        match &mut event {
            // These come before any login, and need not wait for the survey of the pillar.
            Event::Stopping
            | Event::Recorded(_)
            | Event::Wave { .. }
            | Event::Held { .. }
            | Event::NotTargeted { .. }
            | Event::Stage {
                stage: Stage::Pending | Stage::Connecting | Stage::Compiling, ..
            } => {}
            Event::Warning(text)
            | Event::Stage {
                stage: Stage::Working(text) | Stage::Queued { holder: text }, ..
            } => {
                redactor.text(text);
            }
            Event::StateStarted { tag, id, .. } => {
                redactor.tag(tag);
                redactor.text(id);
            }
            Event::Output { host, stream, lines } => {
                *lines = self.next_lines((host.clone(), *stream), lines);
            }
            Event::StateFinished { result, .. } => self.state(result),
            Event::Finished(report) => redactor.outcome(&mut report.outcome),
            Event::Step { id, event } => {
                *id = self.text(id).into();
                **event = self.event(std::mem::replace(event, Event::Stopping));
            }
        }
        event
    }

    pub(crate) fn outcome(&self, mut outcome: Outcome) -> Outcome {
        Redactor::new(self).outcome(&mut outcome);
        outcome
    }

    pub(crate) fn state_outcome(
        &self,
        mut outcome: push_modules::StateReturn,
    ) -> push_modules::StateReturn {
        let mut redactor = Redactor::new(self);
        redactor.map(&mut outcome.changes, false);
        [&mut outcome.comment]
            .into_iter()
            .chain(&mut outcome.warnings)
            .for_each(|text| redactor.text(text));
        outcome
    }

    /// Tells whether it held a secret.
    pub(crate) fn value(&self, value: &mut Value) -> bool {
        let mut redactor = Redactor::new(self);
        redactor.value(value, false);
        redactor.has_masked
    }

    /// A result without secrets stays shared.
    pub(crate) fn state(&self, state: &mut Arc<StateResult>) {
        let (mut redactor, mut copy) = (Redactor::new(self), StateResult::clone(state));
        redactor.tag(&mut copy.tag);
        redactor.value(&mut copy.name, false);
        redactor.map(&mut copy.changes, false);
        let texts = [&mut copy.id, &mut copy.comment].into_iter().chain(&mut copy.warnings);
        texts.for_each(|text| redactor.text(text));
        if redactor.has_masked {
            *state = Arc::new(copy);
        }
    }

    pub(crate) fn graph(&self, graph: &mut Graph) {
        let mut redactor = Redactor::new(self);
        for chunk in graph.chunks_mut() {
            redactor.text(&mut chunk.id);
            redactor.value(&mut chunk.name, false);
            redactor.map(&mut chunk.arguments, false);
        }
    }
}

struct Redactor<'a> {
    secrets: &'a Secrets,
    has_masked: bool,
}

impl<'a> Redactor<'a> {
    fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, has_masked: false }
    }

    fn outcome(&mut self, outcome: &mut Outcome) {
        match outcome {
            Outcome::Listed => {}
            Outcome::Compiled(chunks) => chunks.iter_mut().for_each(|chunk| self.chunk(chunk)),
            Outcome::Applied(states) => self.states(states),
            Outcome::Ran(output) => {
                self.bytes(&mut output.stdout);
                self.bytes(&mut output.stderr);
            }
            Outcome::Returned { value, .. } => {
                self.value(value, self.secrets.0.is_asked_for.load(Ordering::Relaxed));
            }
            Outcome::Refused(problems) => {
                *problems = problems.drain(..).map(|it| self.secrets.problem(it)).collect();
            }
            Outcome::Unfinished { error, states, .. } => {
                self.text(error);
                self.states(states);
            }
        }
    }

    fn chunk(&mut self, chunk: &mut Map) {
        for (key, value) in chunk.iter_mut() {
            if !matches!(key.as_str(), Some("state" | "fun" | "order" | "__sls__" | "__env__")) {
                self.value(value, self.secrets.0.keys.covers(key));
            }
        }
    }

    /// Tags are the keys of a result, so two states may not come to share one.
    fn states(&mut self, states: &mut [Arc<StateResult>]) {
        let mut repeats = Repeats::default();
        for state in states {
            self.secrets.state(state);
            if let Some(mark) = repeats.mark(&state.tag) {
                let tag = &mut Arc::make_mut(state).tag;
                tag.insert_str(tag.rfind(TAG_SEPARATOR).unwrap_or(tag.len()), &mark);
            }
        }
    }

    /// Its module and function are spared.
    fn tag(&mut self, tag: &mut String) {
        let start = tag.find(TAG_SEPARATOR).map_or(0, |at| at + TAG_SEPARATOR.len());
        let end = tag[start..].rfind(TAG_SEPARATOR).map_or(tag.len(), |at| start + at);
        let mut middle = tag[start..end].to_owned();
        self.text(&mut middle);
        tag.replace_range(start..end, &middle);
    }

    fn text(&mut self, text: &mut String) {
        if let Cow::Owned(masked) = self.secrets.text(text) {
            (*text, self.has_masked) = (masked, true);
        }
    }

    fn bytes(&mut self, bytes: &mut Vec<u8>) {
        if let Cow::Owned(masked) = self.secrets.bytes(bytes) {
            (*bytes, self.has_masked) = (masked, true);
        }
    }

    /// Under a secret key, even the shortest secret is recognised.
    fn value(&mut self, value: &mut Value, is_under_key: bool) {
        match value {
            Value::Map(map) => self.map(map, is_under_key),
            Value::List(items) => items.iter_mut().for_each(|item| self.value(item, is_under_key)),
            Value::Null | Value::Bool(_) => {}
            _ if self.is_wholly_secret(value, is_under_key) => {
                (*value, self.has_masked) = (REDACTED.into(), true);
            }
            Value::Str(text) => self.text(text),
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::Int(_) | Value::Float(_) => {}
        }
    }

    fn is_wholly_secret(&self, scalar: &Value, is_under_key: bool) -> bool {
        let secrets = self.secrets;
        match scalar {
            _ if is_under_key => keys::as_bytes(scalar).is_some_and(|it| secrets.is_known(&it)),
            Value::Str(text) => {
                !text.ends_with('\n') && secrets.0.decrypted.contains(text.as_bytes())
            }
            Value::Int(_) | Value::Float(_) => {
                let digits = scalar.to_string();
                secrets.find(digits.as_bytes()).contains(&(0..digits.len()))
            }
            _ => false,
        }
    }

    fn map(&mut self, map: &mut Map, is_under_key: bool) {
        let mut repeats = Repeats::default();
        for (mut key, mut value) in std::mem::take(map) {
            match &mut value {
                Value::Str(text) if self.is_hidden_in_diff(&key, text) => {
                    (*text, self.has_masked) = (REDACTED.into(), true);
                }
                value => self.value(value, is_under_key || self.secrets.0.keys.covers(&key)),
            }
            if let Value::Str(name) = &mut key
                && !FIELDS.contains(&name.as_str())
            {
                self.text(name);
                name.extend(repeats.mark(name));
            }
            map.insert(key, value);
        }
        self.former_value(map);
    }

    /// Some states report an old value beside their diff, or in its place.
    fn is_hidden_in_diff(&self, key: &Value, text: &str) -> bool {
        let is_past = CHANGE_KEYS.iter().any(|(past, _)| key.as_str() == Some(past));
        let hidden = self.secrets.0.hidden_lines.lock();
        hidden.values.contains(text.as_bytes()) && (is_past || self.secrets.0.keys.covers(key))
    }

    /// What a secret replaces was one too.
    fn former_value(&mut self, change: &mut Map) {
        for (past, present) in CHANGE_KEYS {
            let present = change.get(present).and_then(Value::as_str);
            if present.is_some_and(|text| text.contains(REDACTED))
                && let Some(former @ (Value::Str(_) | Value::Int(_))) = change.get_mut(past)
                && former.is_truthy()
            {
                *former = REDACTED.into();
            }
        }
    }
}

/// Tells apart keys that redaction has made equal.
#[derive(Default)]
struct Repeats(HashMap<String, usize>);

impl Repeats {
    fn mark(&mut self, key: &str) -> Option<String> {
        let count = key.contains(REDACTED).then(|| self.0.entry(key.to_owned()).or_default())?;
        *count += 1;
        (*count > 1).then(|| format!(" ({count})"))
    }
}
