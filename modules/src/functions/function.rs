//! What an execution function is made of.

use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use push_compiler::Call;
use push_value::{Map, Value};

use crate::state::{Arguments, Reference, read_by};
use crate::{Error, Facts, Host, Stop};

/// One entry of the registry.
pub(crate) struct Function {
    signature: &'static str,
    summary: &'static str,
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

    pub(crate) fn reference(&self) -> Reference {
        Reference {
            name: self.name(),
            signature: Some(self.signature),
            summary: self.summary,
            parameters: read_by(|arguments| drop((self.parse)(arguments))),
        }
    }

    /// Checks the arguments. Nothing happens until the action is run.
    pub(super) fn prepare(&self, call: Call, saltenv: &str) -> Result<Action, Fault> {
        let about = |reason: String| format!("{}: {reason}", self.name());
        let values = self.name_all(call).map_err(|reason| Fault::Mistake(about(reason)))?;
        let mut arguments = Arguments::new(&Value::Null, &values, saltenv);
        let action = (self.parse)(&mut arguments);
        if let Some((_, reason)) = arguments.refusals().next() {
            return Err(Fault::Unsupported(about(reason)));
        }
        let unknown = arguments
            .unknown()
            .filter(|name| !arguments.is_rest_used() && name.as_str() != Some("saltenv"));
        let mistakes = (arguments.mistakes().iter().map(|(_, reason)| reason.clone()))
            .chain(unknown.map(|name| format!("there is no argument `{name}`")));
        match mistakes.unique().join("; ") {
            mistakes if mistakes.is_empty() => Ok(action),
            mistakes => Err(Fault::Mistake(about(mistakes))),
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

/// Why a call cannot be made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// Salt would reject it too.
    #[error("{0}")]
    Mistake(String),
    #[error("{0}")]
    Unsupported(String),
}

/// A call whose arguments have been read.
pub(crate) struct Action {
    work: Box<dyn FnOnce(Host) -> BoxFuture<'static, Result<Returned, Error>> + Send>,
    is_local: bool,
}

impl Action {
    /// `work` gives anything that makes a [`Value`], or a [`Returned`] if it has a return code.
    pub(crate) fn new<T, F>(work: impl FnOnce(Host) -> F + Send + 'static) -> Self
    where
        T: Into<Returned>,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Self {
            work: Box::new(|host| work(host).map(|result| result.map(T::into)).boxed()),
            is_local: false,
        }
    }

    /// For a function that only looks at facts.
    pub(crate) fn observing<T: Into<Returned> + Send>(
        view: impl Fn(&Facts) -> Result<T, Stop> + Send + Sync + 'static,
    ) -> Self {
        Self::new(|host| async move { host.observe(view).await })
    }

    /// For a function that neither waits nor changes anything.
    pub(crate) fn local<T: Into<Returned>>(
        work: impl FnOnce(&Host) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self { is_local: true, ..Self::new(|host| async move { work(&host) }) }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.is_local
    }

    pub(crate) async fn run(self, host: &Host) -> Result<Returned, Error> {
        (self.work)(host.clone()).await
    }
}

/// A function's value, and the return code that Salt keeps beside it.
pub(crate) struct Returned {
    pub(crate) value: Value,
    pub(crate) retcode: i32,
}

impl<T: Into<Value>> From<T> for Returned {
    fn from(value: T) -> Self {
        Self { value: value.into(), retcode: 0 }
    }
}
