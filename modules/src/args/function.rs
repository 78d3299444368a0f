//! What an execution function is made of.

use itertools::Itertools;
use push_compiler::Call;
use push_value::{Map, Value};

use super::{Arguments, Parameter, parameters_read_by};
use crate::host::{Action, CallError};

/// One entry of the registry.
pub(crate) struct Function {
    pub(crate) signature: &'static str,
    pub(crate) summary: &'static str,
    parse: fn(&mut Arguments) -> Action,
}

impl Function {
    /// `signature` is the name and the arguments that may be given by position, in Salt's order:
    /// `file.read(path, binary)`. A last one written `*names` takes all that remain, as a list.
    ///
    /// `parse` must read every argument whatever the others hold: that is how they are known.
    pub(crate) const fn new(
        signature: &'static str,
        summary: &'static str,
        parse: fn(&mut Arguments) -> Action,
    ) -> Self {
        Self { signature, summary, parse }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    pub(crate) fn positional(&self) -> impl Iterator<Item = &'static str> + use<> {
        let names = self.signature.split(['(', ',', ')']).skip(1);
        names.map(str::trim).filter(|name| !name.is_empty())
    }

    pub(crate) fn parameters(&self) -> Vec<Parameter> {
        parameters_read_by(|arguments| drop((self.parse)(arguments)))
    }

    /// Checks the arguments. Nothing happens until the action is run.
    pub(crate) fn prepare(&self, call: Call, saltenv: &str) -> Result<Action, CallError> {
        let about = |reason: String| format!("{}: {reason}", self.name());
        let values = self.name_all(call).map_err(|reason| CallError::Mistake(about(reason)))?;
        let mut arguments = Arguments::new(&Value::Null, &values, saltenv);
        let action = (self.parse)(&mut arguments);
        if let Some((_, reason)) = arguments.refusals().next() {
            return Err(CallError::Unsupported(about(reason)));
        }
        let unknown = arguments
            .unknown()
            .filter(|name| !arguments.is_rest_used() && name.as_str() != Some("saltenv"));
        let mistakes = (arguments.mistakes().iter().map(|(_, reason)| reason.clone()))
            .chain(unknown.map(|name| format!("there is no argument `{name}`")));
        match mistakes.unique().join("; ") {
            mistakes if mistakes.is_empty() => Ok(action),
            mistakes => Err(CallError::Mistake(about(mistakes))),
        }
    }

    fn name_all(&self, call: Call) -> Result<Map, String> {
        let (mut given, mut values) = (call.args.into_iter().peekable(), call.kwargs);
        for name in self.positional() {
            if given.peek().is_none() {
                break;
            }
            let (name, value) = match name.strip_prefix('*') {
                Some(name) => (name, given.by_ref().collect()),
                None => (name, given.next().unwrap_or_default()),
            };
            if values.insert(name.into(), value).is_some() {
                return Err(format!("`{name}` is given twice"));
            }
        }
        match given.next() {
            None => Ok(values),
            Some(_) => Err(format!("too many arguments for {}", self.signature)),
        }
    }
}
