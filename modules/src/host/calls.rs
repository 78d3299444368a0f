//! Calling execution functions by name.

use push_compiler::{Call, Callee};
use push_value::Value;

use super::{Action, Host, Returned};
use crate::result::Error;

/// The job's registry, as a host and a state's parser see it.
pub trait Resolver: push_compiler::Resolver {
    /// Checks a call's arguments. Gives `None` for a function that the controller answers.
    fn prepare(&self, name: &str, call: Call, saltenv: &str) -> Result<Option<Action>, CallError>;

    /// Whether a function gives the same again for as long as nothing changes the host.
    fn is_repeatable(&self, name: &str) -> bool;

    /// An error says why Python cannot run the runner `name`.
    fn check_runner(&self, name: &str) -> Result<(), String>;

    /// The arguments that a function reads, if it runs on the host.
    fn parameter_names(&self, name: &str) -> Option<Vec<&'static str>>;
}

/// Why a call cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// Salt would reject it too.
    #[error("{0}")]
    Mistake(String),
    #[error("{0}")]
    Unsupported(String),
}

impl Host {
    /// Calls a function for `push call`. As on Salt's command line, commands are for a shell.
    pub async fn call_for_operator(
        &self,
        function: &str,
        mut call: Call,
    ) -> Result<(Value, i32), Error> {
        if self.resolver.parameter_names(function).is_some_and(|it| it.contains(&"python_shell")) {
            call.kwargs.entry("python_shell".into()).or_insert(true.into());
        }
        self.call_with_status(function, call).await
    }

    /// Calls an execution function.
    pub async fn call(&self, function: &str, call: Call) -> Result<Value, Error> {
        Ok(self.call_with_status(function, call).await?.0)
    }

    /// Like [`Self::call`], with the return code that Salt gives beside the value.
    pub async fn call_with_status(
        &self,
        function: &str,
        call: Call,
    ) -> Result<(Value, i32), Error> {
        if !matches!(self.resolver.resolve(function), Some(Callee::Controller(_))) {
            let Returned { value, retcode } = self.prepare(function, call)?.run(self).await?;
            return Ok((value, retcode));
        }
        let function = function.to_owned();
        self.render(move |renderer, host| renderer.call(host, &function, call.clone())).await
    }

    /// For a function that runs on the host.
    pub(crate) fn prepare(&self, function: &str, call: Call) -> Result<Action, Error> {
        let action =
            self.resolver.prepare(function, call, self.saltenv()).map_err(Error::failed)?;
        action.ok_or_else(|| Error::Failed(format!("{function} does not run on a host")))
    }

    /// The environment that `salt://` means in a function's arguments.
    fn saltenv(&self) -> &str {
        let chosen = self.renderer().opts().get("saltenv");
        chosen.and_then(Value::as_str).unwrap_or("base")
    }
}
