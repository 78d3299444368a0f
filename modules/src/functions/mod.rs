//! The registry of the execution functions that need a host. Templates, guards, `module.run` and
//! `push call` all come here; functions of grains, pillar and the tree alone are the compiler's.
//!
//! A function reads its arguments as a state does, and returns the [`Action`] that they ask for.

mod cmd;
mod file;
mod function;
mod test;

use std::collections::HashMap;
use std::sync::LazyLock;

use push_compiler::Call;
use push_value::Value;

pub(crate) use self::function::{Action, Function, Returned};
use crate::{Error, Host};

#[rustfmt::skip]
static MODULES: &[&[Function]] = &[
    cmd::FUNCTIONS,
    file::FUNCTIONS,
    crate::packages::FUNCTIONS,
    crate::services::FUNCTIONS,
    test::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Function> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| all().map(|function| (function.name(), function)).collect());
    BY_NAME.get(name).copied()
}

impl Host {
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
        if find(function).is_some() {
            let Returned { value, retcode } = self.prepare(function, call)?.run(self).await?;
            return Ok((value, retcode));
        }
        let function = function.to_owned();
        let value = self.render(move |renderer, host| renderer.call(host, &function, call.clone()));
        Ok((value.await?, 0))
    }

    pub(crate) fn prepare(&self, function: &str, call: Call) -> Result<Action, Error> {
        let missing = || Error::Failed(format!("push has no function {function}"));
        find(function)
            .ok_or_else(missing)?
            .prepare(call, self.saltenv())
    }

    /// The environment that `salt://` means in a function's arguments.
    fn saltenv(&self) -> &str {
        let chosen = self.renderer().opts().get("saltenv");
        chosen.and_then(Value::as_str).unwrap_or("base")
    }
}
