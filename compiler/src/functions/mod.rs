//! The execution functions that need only grains, pillar, opts and the tree.

mod config;
mod context;
pub(crate) mod digests;
mod files;
pub(crate) mod lookup;
mod matching;
mod merging;
pub(crate) mod network;
pub(crate) mod paths;
pub(crate) mod random;
mod registry;
mod salt_object;
mod settings;
mod utilities;

use push_value::Value as Data;

use crate::template::python::{
    Arguments, KeyOrder, Result, Value, fail, freeze, limits, thaw, thaw_map,
};
use crate::{Call, Error, HostError, Place, template};
pub(crate) use context::{Context, SharedPillar};
pub(crate) use matching::{if_else, is_meant};
pub(crate) use salt_object::Salt;

/// An execution function that the controller answers by itself.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    pub summary: &'static str,
    run: fn(&Context, Arguments) -> Result,
}

/// The functions that [`Renderer::call`](crate::Renderer::call) answers without the host, by name.
pub fn functions() -> &'static [Function] {
    registry::ALL
}

fn find(name: &str) -> Option<&'static Function> {
    let index = registry::ALL.binary_search_by_key(&name, |function| function.name);
    index.ok().map(|index| &registry::ALL[index])
}

/// Calls a function from a template.
pub(crate) fn call(context: &Context, arguments: Arguments) -> Result {
    let python = context.renderer.tree().python();
    python.check_function(arguments.function).map_err(|problem| fail(problem.to_string()))?;
    if let Some(function) = find(arguments.function) {
        return (function.run)(context, arguments);
    }
    let keywords =
        arguments.keywords.iter().map(|(name, value)| Ok((freeze(name)?, freeze(value)?)));
    let call = Call {
        args: arguments.positional.iter().map(freeze).collect::<Result<_>>()?,
        kwargs: keywords.collect::<Result<_>>()?,
    };
    let answer = limits::while_waiting(|| context.host.call(arguments.function, call));
    thaw(&answer.map_err(|error| host_failure(arguments.function, error))?, KeyOrder::Plain)
}

/// A failure belongs to the template's line. Anything else must end the render as it is.
fn host_failure(subject: &str, error: HostError) -> minijinja::Error {
    match error {
        HostError::Failed(message) if message.starts_with(subject) => fail(message),
        HostError::Failed(message) => fail(format!("{subject}: {message}")),
        interruption => fail(subject).with_source(interruption),
    }
}

/// Calls a function from outside a template.
pub(crate) fn call_with_data(
    context: &Context,
    name: &str,
    call: Call,
) -> std::result::Result<Data, Error> {
    context.renderer.tree().python().check_function(name)?;
    let Some(function) = find(name) else {
        return Ok(context.host.call(name, call)?);
    };
    let answer = limits::within(template::max_steps(context.renderer.opts()), || {
        let positional: Vec<Value> =
            call.args.iter().map(|it| thaw(it, KeyOrder::Kept)).collect::<Result<_>>()?;
        let keywords = thaw_map(&call.kwargs, KeyOrder::Kept)?;
        freeze(&(function.run)(
            context,
            Arguments { function: name, positional: &positional, keywords },
        )?)
    });
    let place = Place::new(name, 0);
    let library = &context.renderer.tree().templates;
    answer.map_err(|error| match template::explain(&error, library, place.clone(), &[]) {
        Error::Refused(problems) if problems.iter().all(|it| it.place == place) => {
            HostError::Failed(Error::Refused(problems).to_string()).into()
        }
        other => other,
    })
}
