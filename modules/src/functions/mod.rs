//! The registry of the execution functions that need a host. Templates, guards, `module.run` and
//! `push call` all come here; functions of grains, pillar and the tree alone are the compiler's.
//!
//! A function reads its arguments as a state does, and returns the [`Action`] that they ask for.

mod archive;
mod cmd;
mod cp;
mod dns;
mod effects;
mod environ;
mod event;
mod file;
mod file_change;
mod function;
mod grains;
mod hash;
mod http;
mod mine;
mod network;
mod saltutil;
mod shell;
mod ssh;
mod status;
mod sys;
mod system;
mod test;
mod user;

use std::collections::HashMap;
use std::sync::LazyLock;

use push_compiler::{Call, Diagnostic, Place};
use push_value::Value;

pub use self::effects::needs_lock;
pub(crate) use self::event::Message;
pub use self::event::{Bus, EventReader};
pub(crate) use self::file_change::carry_out;
pub(crate) use self::function::{Action, Fault, Function, Returned};
pub use self::mine::Mine;
pub(crate) use self::system::Reboot;
use crate::{Error, Host};

#[rustfmt::skip]
static MODULES: &[&[Function]] = &[
    archive::FUNCTIONS,
    cmd::FUNCTIONS,
    cp::FUNCTIONS,
    crate::alternatives::FUNCTIONS,
    crate::packages::FUNCTIONS,
    crate::services::FUNCTIONS,
    crate::states::pkg::functions::FUNCTIONS,
    crate::triggers::FUNCTIONS,
    dns::FUNCTIONS,
    environ::FUNCTIONS,
    event::FUNCTIONS,
    file::FUNCTIONS,
    file_change::FUNCTIONS,
    grains::FUNCTIONS,
    hash::FUNCTIONS,
    http::FUNCTIONS,
    mine::FUNCTIONS,
    network::FUNCTIONS,
    saltutil::FUNCTIONS,
    ssh::FUNCTIONS,
    status::FUNCTIONS,
    sys::FUNCTIONS,
    system::FUNCTIONS,
    crate::states::host::CALLS,
    crate::states::sql::postgres::CALLS,
    crate::states::ssh::CALLS,
    crate::states::settings::CALLS,
    test::FUNCTIONS,
    user::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Function> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| all().map(|function| (function.name(), function)).collect());
    BY_NAME.get(name).copied()
}

/// Those that the compiler answers too.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let compilers = push_compiler::functions().iter().map(|function| function.name);
    all().map(Function::name).chain(compilers)
}

/// Finds what is wrong with a call, as far as that can be told without making it.
pub(crate) fn check(name: &str, call: Call) -> Result<(), Fault> {
    match find(name) {
        Some(function) => function.prepare(call, "base").map(drop),
        None if names().any(|known| known == name) => Ok(()),
        None => Err(Fault::Unsupported(unknown(name))),
    }
}

fn unknown(name: &str) -> String {
    let help = Diagnostic::new(Place::new("", 0), "").with_suggestion(name, names()).help;
    let help = help.map(|help| format!("; {help}")).unwrap_or_default();
    format!("push has no function {name}{help}")
}

impl Host {
    /// Calls a function for `push call`. As on Salt's command line, commands are for a shell.
    pub async fn call_for_operator(
        &self,
        function: &str,
        mut call: Call,
    ) -> Result<(Value, i32), Error> {
        let takes_shell =
            |function: &Function| function.positional().any(|name| name == "python_shell");
        if find(function).is_some_and(takes_shell) {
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
        if find(function).is_some() {
            let Returned { value, retcode } = self.prepare(function, call)?.run(self).await?;
            return Ok((value, retcode));
        }
        let function = function.to_owned();
        let value = self.render(move |renderer, host| renderer.call(host, &function, call.clone()));
        Ok((value.await?, 0))
    }

    pub(crate) fn prepare(&self, function: &str, call: Call) -> Result<Action, Error> {
        self.renderer().tree().python().check_function(function).map_err(Error::failed)?;
        let function = find(function).ok_or_else(|| Error::Failed(unknown(function)))?;
        function.prepare(call, self.saltenv()).map_err(Error::failed)
    }

    /// The environment that `salt://` means in a function's arguments.
    fn saltenv(&self) -> &str {
        let chosen = self.renderer().opts().get("saltenv");
        chosen.and_then(Value::as_str).unwrap_or("base")
    }
}
