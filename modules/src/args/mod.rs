//! Reading a state's arguments. Each reader takes the argument's description, so the code that
//! parses a function is also its reference, and an argument that nobody reads is noticed.

pub(crate) mod function;
pub(crate) mod review;

use std::time::Duration;

use itertools::Itertools;
use push_compiler::{Call, Chunk};
use push_value::{Map, Value};

use crate::host::{CallError, Resolver};

pub(crate) use function::Function;

/// An argument that a function reads.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub support: Support,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// With its description.
    Honoured(&'static str),
    /// It tunes something of Salt's that push does not have, such as a cache or a log.
    Moot,
    /// It is not built in, so a call that sets it goes to Salt.
    Missing,
}

/// Readers never fail: they note the mistake and give a stand-in, so all mistakes are found at once.
pub(crate) struct Arguments<'a> {
    name: &'a Value,
    values: &'a Map,
    saltenv: &'a str,
    chunk: Option<&'a Chunk>,
    resolver: Option<&'a dyn Resolver>,
    parameters: Vec<Parameter>,
    mistakes: Vec<(&'static str, String)>,
    refusals: Vec<(&'static str, String)>,
    warnings: Vec<(&'static str, String)>,
    rest_is_used: bool,
    taken: Vec<Value>,
    /// Whether Salt gets the arguments, and so fills their slots.
    pub(crate) are_for_salt: bool,
    /// Whether what push refuses is beyond Salt too.
    pub(crate) is_refusal_final: bool,
}

impl<'a> Arguments<'a> {
    pub(crate) fn new(name: &'a Value, values: &'a Map, saltenv: &'a str) -> Self {
        let saltenv = values.get("saltenv").and_then(Value::as_str).unwrap_or(saltenv);
        let (parameters, mistakes) = (Vec::with_capacity(48), Vec::new());
        Self {
            name,
            values,
            saltenv,
            chunk: None,
            resolver: None,
            parameters,
            mistakes,
            refusals: Vec::new(),
            warnings: Vec::new(),
            rest_is_used: false,
            taken: Vec::new(),
            are_for_salt: false,
            is_refusal_final: false,
        }
    }

    pub(crate) fn of(chunk: &'a Chunk, resolver: &'a dyn Resolver) -> Self {
        Self {
            chunk: Some(chunk),
            resolver: Some(resolver),
            ..Self::new(&chunk.name, &chunk.arguments, &chunk.saltenv)
        }
    }

    pub(crate) fn name(&self) -> String {
        self.name.to_string()
    }

    pub(crate) fn saltenv(&self) -> String {
        self.saltenv.to_owned()
    }

    pub(crate) fn chunk(&self) -> Option<&'a Chunk> {
        self.chunk
    }

    /// What is wrong with a call that the state will make, as far as can be told without making it.
    pub(crate) fn check_call(&self, function: &str, call: &Call) -> Result<(), CallError> {
        let check =
            |resolver: &dyn Resolver| resolver.prepare(function, call.clone(), self.saltenv);
        self.resolver.map(check).transpose().map(drop)
    }

    pub(crate) fn check_runner(&self, runner: &str) -> Result<(), String> {
        self.resolver.map_or(Ok(()), |resolver| resolver.check_runner(runner))
    }

    /// The arguments that an execution function reads, if it runs on the host.
    pub(crate) fn parameters_of(&self, function: &str) -> Option<Vec<&'static str>> {
        self.resolver?.parameter_names(function)
    }

    /// Looks at an argument without counting it as read. A null is not given.
    pub(crate) fn peek(&self, name: &str) -> Option<&'a Value> {
        self.values.get(name).filter(|value| !value.is_null())
    }

    /// Whether an argument is left out, and not even given as null.
    pub(crate) fn lacks(&self, name: &str) -> bool {
        !self.values.contains_key(name)
    }

    pub(crate) fn value(&mut self, name: &'static str, about: &'static str) -> Option<&'a Value> {
        self.parameters.push(Parameter { name, support: Support::Honoured(about) });
        self.peek(name)
    }

    /// For an argument whose null is a value like any other.
    pub(crate) fn nullable(
        &mut self,
        name: &'static str,
        about: &'static str,
    ) -> Option<&'a Value> {
        self.value(name, about).or(self.values.get(name))
    }

    /// Null will do.
    pub(crate) fn required_value(&mut self, name: &'static str, about: &'static str) -> Value {
        if self.lacks(name) {
            self.reject(name, format!("`{name}` is required"));
        }
        self.value(name, about).cloned().unwrap_or_default()
    }

    /// Reads an argument that `convert` must accept. `expected` goes in "must be ...".
    pub(crate) fn typed<T>(
        &mut self,
        name: &'static str,
        about: &'static str,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.value(name, about)?;
        let converted = convert(value);
        if converted.is_none() {
            // Only the kind of a longer value is named, as it may be a secret.
            let text = value.repr().to_string();
            let found = if text.len() <= 12 { &text } else { value.kind() };
            self.reject(name, format!("`{name}` must be {expected}, not {found}"));
        }
        converted
    }

    /// A number or a boolean counts as its text.
    pub(crate) fn text(&mut self, name: &'static str, about: &'static str) -> Option<String> {
        self.typed(name, about, "text", scalar)
    }

    pub(crate) fn required(&mut self, name: &'static str, about: &'static str) -> String {
        if self.peek(name).is_none() {
            self.reject(name, format!("`{name}` is required"));
        }
        self.text(name, about).unwrap_or_default()
    }

    /// By Python's truth, as Salt reads flags.
    pub(crate) fn flag(&mut self, name: &'static str, about: &'static str) -> Option<bool> {
        self.value(name, about).map(Value::is_truthy)
    }

    /// A flag that is off unless given.
    pub(crate) fn is_set(&mut self, name: &'static str, about: &'static str) -> bool {
        self.flag(name, about).unwrap_or(false)
    }

    pub(crate) fn number<T: std::str::FromStr>(
        &mut self,
        name: &'static str,
        about: &'static str,
    ) -> Option<T> {
        self.typed(name, about, "a whole number", |value| scalar(value)?.parse().ok())
    }

    pub(crate) fn seconds(&mut self, name: &'static str, about: &'static str) -> Option<Duration> {
        self.typed(name, about, "a number of seconds", seconds)
    }

    /// The digits are octal however YAML typed them: `644`, `0644` and `'0o644'` are one mode.
    pub(crate) fn mode(&mut self, name: &'static str, about: &'static str) -> Option<u32> {
        self.typed(name, about, "an octal mode such as 644", octal)
    }

    /// A single value counts as a list of one.
    pub(crate) fn list(&mut self, name: &'static str, about: &'static str) -> Vec<String> {
        let texts = |value| items(value).iter().map(scalar).collect();
        self.typed(name, about, "text or a list of text", texts).unwrap_or_default()
    }

    /// A list of small mappings counts as one mapping.
    pub(crate) fn map(&mut self, name: &'static str, about: &'static str) -> Map {
        let merge = |value: &Value| {
            let parts = items(value).iter().filter(|part| part.is_truthy()).map(Value::as_map);
            let parts: Vec<&Map> = parts.collect::<Option<_>>()?;
            Some(parts.into_iter().flat_map(Map::clone).collect())
        };
        self.typed(name, about, "a mapping", merge).unwrap_or_default()
    }

    /// See [`Support::Moot`].
    pub(crate) fn ignored(&mut self, names: &[&'static str]) {
        self.parameters.extend(names.iter().map(|name| Parameter { name, support: Support::Moot }));
    }

    /// See [`Support::Missing`]. A false or empty value passes, since it asks for nothing.
    pub(crate) fn unsupported(&mut self, names: &[&'static str]) {
        self.parameters
            .extend(names.iter().map(|name| Parameter { name, support: Support::Missing }));
    }

    /// Fails the state when its turn comes, as Salt does.
    pub(crate) fn reject(&mut self, argument: &'static str, reason: impl Into<String>) {
        self.mistakes.push((argument, reason.into()));
    }

    /// Points out a slip that Salt lets pass.
    pub(crate) fn warn(&mut self, argument: &'static str, reason: impl Into<String>) {
        self.warnings.push((argument, reason.into()));
    }

    /// For a value that only Salt honours. Without Salt, it refuses the host's whole run.
    pub(crate) fn refuse(&mut self, argument: &'static str, reason: impl Into<String>) {
        self.refusals.push((argument, reason.into()));
    }

    /// Takes the arguments that have not been read so far, such as for a template's variables.
    pub(crate) fn rest(&mut self) -> Map {
        self.rest_is_used = true;
        self.values
            .iter()
            .filter(|(key, _)| !self.knows(key))
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect()
    }

    /// Takes some arguments whose names are not known beforehand, to hand them on.
    pub(crate) fn take(&mut self, is_wanted: impl Fn(&str) -> bool) -> Map {
        let wanted = self.values.iter().filter(|(key, _)| key.as_str().is_some_and(&is_wanted));
        let wanted: Map = wanted.map(|(k, v)| (k.clone(), v.clone())).collect();
        self.taken.extend(wanted.keys().cloned());
        wanted
    }

    pub(crate) fn has_read(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
            || self.taken.iter().any(|key| key.as_str() == Some(name))
    }

    fn knows(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|name| name.starts_with("__") || self.has_read(name))
    }

    pub(crate) fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub(crate) fn mistakes(&self) -> &[(&'static str, String)] {
        &self.mistakes
    }

    pub(crate) fn warnings(&self) -> &[(&'static str, String)] {
        &self.warnings
    }

    /// The arguments that nothing has read by name.
    pub(crate) fn unknown(&self) -> impl Iterator<Item = &'a Value> {
        self.values.keys().filter(|key| !self.knows(key))
    }

    /// The arguments that were handed on by [`Self::take`].
    pub(crate) fn taken(&self) -> &[Value] {
        &self.taken
    }

    pub(crate) fn is_rest_used(&self) -> bool {
        self.rest_is_used
    }

    /// The arguments that ask for something that push lacks, each with a message.
    pub(crate) fn refusals(&self) -> impl Iterator<Item = (&'static str, String)> {
        let is_missing = |name| {
            self.parameters.iter().all(|p| p.name != name || p.support == Support::Missing)
                && !self.taken.contains(&Value::from(name))
        };
        (self.parameters.iter())
            .filter(|p| {
                p.support == Support::Missing && self.peek(p.name).is_some_and(Value::is_truthy)
            })
            .filter(move |p| is_missing(p.name))
            .map(|p| (p.name, format!("push does not support `{}` here", p.name)))
            .chain(self.refusals.iter().cloned())
    }
}

/// A list's items, or a single value alone.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// Whether it is or holds a call for Salt to make when its state runs.
pub(crate) fn has_slot(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with("__slot__:"),
        Value::List(items) => items.iter().any(has_slot),
        Value::Map(map) => map.values().any(has_slot),
        _ => false,
    }
}

pub(crate) fn scalar(value: &Value) -> Option<String> {
    (!matches!(value, Value::List(_) | Value::Map(_))).then(|| value.to_string())
}

pub(crate) fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(scalar(value)?.parse().ok()?).ok()
}

pub(crate) fn octal(value: &Value) -> Option<u32> {
    let text = scalar(value)?;
    let digits = text.trim_matches(['"', '\'']).trim_start_matches("0o");
    u32::from_str_radix(digits, 8).ok().filter(|mode| *mode <= 0o7777)
}

/// The arguments that a parser reads.
pub(crate) fn parameters_read_by(parse: impl FnOnce(&mut Arguments)) -> Vec<Parameter> {
    let (name, values) = (Value::from(""), Map::new());
    let mut arguments = Arguments::new(&name, &values, "base");
    parse(&mut arguments);
    let by_support = |parameter: &&Parameter| match parameter.support {
        Support::Honoured(_) => 0,
        Support::Moot => 1,
        Support::Missing => 2,
    };
    arguments
        .parameters()
        .iter()
        .sorted_by_key(by_support)
        .unique_by(|parameter| parameter.name)
        .copied()
        .collect()
}
