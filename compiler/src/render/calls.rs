//! Calling an execution function, wherever it runs.

use push_value::Value as Data;

use super::context::RenderContext;
use super::host::Call;
use super::resolver::Callee;
use crate::diagnostic::{Error, HostError, Place};
use crate::files::TreeKind;
use crate::jinja;
use crate::python::{
    Arguments, KeyOrder, Result, Value, fail, from_data, limits, pairs_from_data, to_data,
};

/// Calls a function from a template.
pub(crate) fn call(context: &RenderContext, arguments: Arguments) -> Result {
    let is_for_controller = match context.renderer.resolver().resolve(arguments.function) {
        Some(Callee::Controller(function)) => return (function.run)(context, arguments),
        Some(Callee::Refused(problem)) => return Err(fail(problem)),
        Some(Callee::Python) => context.kind == TreeKind::Pillar,
        Some(Callee::Host) | None => false,
    };
    let keywords =
        arguments.keywords.iter().map(|(name, value)| Ok((to_data(name)?, to_data(value)?)));
    let call = Call {
        args: arguments.positional.iter().map(to_data).collect::<Result<_>>()?,
        kwargs: keywords.collect::<Result<_>>()?,
    };
    let answer = limits::while_waiting(|| match is_for_controller {
        true => {
            context.renderer.ask_salt(&context.host, "call", call.into_details(arguments.function))
        }
        false => context.host.call(arguments.function, call),
    });
    from_data(&answer.map_err(|error| host_failure(arguments.function, error))?, KeyOrder::Plain)
}

/// A failure belongs to the template's line. Anything else must end the render as it is.
pub(crate) fn host_failure(subject: &str, error: HostError) -> minijinja::Error {
    match error {
        HostError::Failed(message) if message.starts_with(subject) => fail(message),
        HostError::Failed(message) => fail(format!("{subject}: {message}")),
        interruption => fail(subject).with_source(interruption),
    }
}

/// Calls a function from outside a template.
pub(super) fn call_with_data(
    context: &RenderContext,
    name: &str,
    call: Call,
) -> std::result::Result<Data, Error> {
    let function = match context.renderer.resolver().resolve(name) {
        Some(Callee::Controller(function)) => function,
        Some(Callee::Refused(reason)) => return Err(HostError::Failed(reason).into()),
        Some(Callee::Host | Callee::Python) | None => return Ok(context.host.call(name, call)?),
    };
    let answer = limits::within(jinja::max_steps(context.renderer.opts()), || {
        let positional: Vec<Value> =
            call.args.iter().map(|it| from_data(it, KeyOrder::Kept)).collect::<Result<_>>()?;
        let keywords = pairs_from_data(&call.kwargs, KeyOrder::Kept)?;
        to_data(&(function.run)(
            context,
            Arguments { function: name, positional: &positional, keywords },
        )?)
    });
    let place = Place::new(name, 0);
    let templates = &context.renderer.tree().templates;
    answer.map_err(|error| match jinja::explain(&error, templates, place.clone(), &[]) {
        Error::Refused(problems) if problems.iter().all(|it| it.place == place) => {
            HostError::Failed(Error::Refused(problems).to_string()).into()
        }
        other => other,
    })
}
