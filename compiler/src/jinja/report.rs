//! Turns minijinja's errors into diagnostics about the template as it was written.

use std::error::Error as _;
use std::iter::successors;

use minijinja::ErrorKind;

use super::cache::TemplateCache;
use super::{MAX_STEPS_OPTION, globals};
use crate::diagnostic::{Diagnostic, Error, HostError, Place};
use crate::python::Hint;

const NOT_BUILT_IN: &str = "a function that is not built in needs `push python install`, and its module must load on the host";

/// `fallback` is the place of an error that has none. `variables` are those the render started with.
pub(crate) fn explain(
    error: &minijinja::Error,
    templates: &TemplateCache,
    fallback: Place,
    variables: &[&str],
) -> Error {
    let causes = || successors(error.source(), |cause| (*cause).source());
    if let Some(interruption) = causes().find_map(|cause| cause.downcast_ref::<HostError>()) {
        return interruption.clone().into();
    }
    if let Some(diagnostic) = causes().find_map(|cause| cause.downcast_ref::<Diagnostic>()) {
        return diagnostic.clone().into();
    }
    if let Some(nested) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return nested.clone();
    }
    // Each import and block that an error passes through wraps it in another.
    let error = causes().filter_map(|cause| cause.downcast_ref()).last().unwrap_or(error);
    let template = error.name().and_then(|number| templates.by_number(number));
    let diagnostic = match &template {
        Some(template) => {
            let origin = match error.range() {
                Some(range) => template.origin(range.start),
                None => template.origin_of_text(template.code_line(error.line().unwrap_or(0))),
            };
            template.lines.diagnostic(origin, message(error))
        }
        None => Diagnostic::new(fallback, message(error)),
    };
    match causes().find_map(|cause| cause.downcast_ref()) {
        Some(Hint::Spelling { word, candidates }) => {
            match diagnostic.with_suggestion(word, candidates) {
                bare if bare.help.is_none()
                    && bare.message.split([' ', '.']).next() == Some("salt") =>
                {
                    bare.with_help(NOT_BUILT_IN)
                }
                diagnostic => diagnostic,
            }
        }
        Some(Hint::Variable(name)) => {
            let own = template.iter().flat_map(|it| &it.names).map(String::as_str);
            diagnostic.with_suggestion(
                name,
                own.chain(variables.iter().copied()).chain(globals::names().map(|it| it as &str)),
            )
        }
        Some(Hint::Advice(advice)) => diagnostic.with_help(advice),
        None if error.kind() == ErrorKind::OutOfFuel => diagnostic
            .with_help(format!("if that is intended, raise {MAX_STEPS_OPTION} in the master file")),
        None => diagnostic,
    }
    .into()
}

fn message(error: &minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the template takes too many steps".to_owned(),
        (ErrorKind::TooManyArguments, None) => "the macro was given too many arguments".to_owned(),
        (ErrorKind::CannotUnpack, Some(detail)) => format!("cannot unpack: {detail}"),
        (_, Some("recursion limit exceeded")) => {
            "macros or imports go too deep: does one lead back to itself?".to_owned()
        }
        (_, Some(detail)) => detail.to_owned(),
        (kind, None) => kind.to_string(),
    }
}
