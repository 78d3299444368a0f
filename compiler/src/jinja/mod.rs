//! Salt's Jinja, on minijinja.
//!
//! minijinja supplies the parser and runs the control flow. Salt trees also rely on Python's values,
//! so each template is [rewritten](rewrite) to reach those in [`crate::python`] through [`runtime`].

mod bindings;
mod cache;
pub(crate) mod filters;
mod globals;
mod imports;
mod predicates;
mod report;
mod rewrite;
mod runtime;
mod scope;
mod syntax;

use std::sync::Arc;

use minijinja::{OutputSpan, OutputSpanKind};
use push_value::Map;

use crate::diagnostic::{Error, Place};
use crate::python::{Value, limits};
pub(crate) use bindings::Bindings;
use cache::Source;
pub(crate) use cache::TemplateCache;
pub(crate) use globals::callable;
pub(crate) use report::explain;
use scope::Scope;
use syntax::Syntax;

const MAX_STEPS_OPTION: &str = "jinja_max_steps";
const DEFAULT_MAX_STEPS: u64 = 10_000_000;

pub(crate) fn max_steps(opts: &Map) -> u64 {
    let chosen = opts.get(MAX_STEPS_OPTION).and_then(|it| it.as_int()?.try_into().ok());
    chosen.unwrap_or(DEFAULT_MAX_STEPS)
}

pub(crate) struct Rendered {
    pub(crate) text: String,
    file: Arc<str>,
    /// For each line of an SLS.
    places: Vec<Place>,
}

impl Rendered {
    /// The template line that produced a line of `text`, counted from 1.
    pub(crate) fn place_of(&self, line: usize) -> Place {
        let place = self.places.get(line.saturating_sub(1)).or(self.places.last());
        place.cloned().unwrap_or_else(|| Place::new(Arc::clone(&self.file), line))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    File,
    Top,
    Sls,
}

pub(crate) fn render(
    bindings: impl Bindings + 'static,
    purpose: Purpose,
    name: &str,
    text: Arc<str>,
    variables: &Map,
) -> Result<Rendered, Error> {
    let bindings: Arc<dyn Bindings> = Arc::new(bindings);
    let (templates, opts) = (bindings.templates(), bindings.opts());
    let (steps, file) = (max_steps(opts), Arc::<str>::from(name));
    let environment = templates.environment(steps);
    let syntax = Syntax::from_opts(opts, purpose == Purpose::Sls);
    let template = templates
        .get(environment, Source { name: Arc::clone(&file), text, syntax, is_imported: false })?;
    let explain = |error, names: &[&str]| explain(&error, templates, Place::new(name, 0), names);

    let (mut text, spans) = limits::within(steps, || {
        let scope = Scope::new(Arc::clone(&bindings), Arc::clone(&template), variables);
        let scope = Arc::new(scope.map_err(|error| explain(error, &[]))?);
        let root = Value::from_dyn_object(Arc::clone(&scope));
        let output =
            environment.get_template(&template.number).and_then(|compiled| match purpose {
                Purpose::File => compiled.render(root).map(|text| (text, Vec::new())),
                Purpose::Top | Purpose::Sls => compiled.render_with_spans(root),
            });
        let output = output.and_then(|output| limits::check_text(output.0.len()).map(|()| output));
        output.map_err(|error| explain(error, &scope.names().collect::<Vec<_>>()))
    })?;
    let places = trace_lines(&text, &spans, templates);
    // Jinja drops the final newline, and Salt puts it back whatever the template has printed.
    if template.lines.ends_with_newline() {
        text.push('\n');
    }
    Ok(Rendered { text, file, places })
}

/// Finds where the first visible character of each line came from.
fn trace_lines(text: &str, mut spans: &[OutputSpan], templates: &TemplateCache) -> Vec<Place> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map_while(|line| {
        let offset = end + line.find(|c: char| !c.is_whitespace()).unwrap_or(0);
        end += line.len();
        while spans.get(1).is_some_and(|next| next.output_range().start <= offset) {
            spans = &spans[1..];
        }
        let span = spans.first()?;
        let (template, code) = (templates.by_number(span.name())?, span.source_range().start);
        Some(template.lines.place(match span.kind() {
            OutputSpanKind::Raw => {
                template.origin_of_text(code + offset.saturating_sub(span.output_range().start))
            }
            _ => template.origin(code),
        }))
    });
    lines.collect()
}
