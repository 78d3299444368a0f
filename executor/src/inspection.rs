//! The `state.*` functions that only tell what a tree holds.

use push_compiler::{Call, Error, Selection, compile_high, compile_top};
use push_modules::Host;
use push_value::Value;

use crate::Outcome;
use crate::visit::Halt;

pub(crate) fn is_known(function: &str) -> bool {
    let name = function.strip_prefix("state.");
    matches!(name, Some("show_sls" | "show_highstate" | "show_top" | "sls_exists"))
}

/// The arguments of `call` are SLS names. With none, it is about the top file.
pub(crate) async fn inspect(host: &Host, function: &str, call: &Call) -> Result<Outcome, Halt> {
    let selection = match call.args.as_slice() {
        [] => Selection::Top,
        names => Selection::Sls(names.iter().map(ToString::to_string).collect()),
    };
    let function = function.to_owned();
    let answer = host.render(move |renderer, host| match function.as_str() {
        "state.show_top" => Ok((compile_top(renderer, host)?.into(), 0)),
        "state.sls_exists" => match compile_high(renderer, host, &selection) {
            Err(Error::Refused(_)) => Ok((Value::Bool(false), 1)),
            compiled => compiled.map(|_| (Value::Bool(true), 0)),
        },
        _ => Ok((compile_high(renderer, host, &selection)?.into(), 0)),
    });
    let (value, retcode) = answer.await?;
    Ok(Outcome::Returned { value, retcode })
}
