//! `template`, `defaults` and `context`.

use push_value::{Map, map};

use crate::args::Arguments;
use crate::builtin::file::text::Accumulators;
use crate::facts::{Facts, PlanError, Rendering, Template};
use crate::fs::Content;

/// The variables that a state gives its template.
pub(crate) struct Templating {
    variables: Map,
}

pub(crate) fn wants_jinja(arguments: &mut Arguments) -> bool {
    let engine = arguments.value("template", "`jinja`, to render it as a template.");
    match engine.filter(|engine| engine.is_truthy()) {
        Some(engine) if engine.as_str() != Some("jinja") => {
            arguments
                .refuse("template", format!("push renders only Jinja templates, not {engine}"));
            false
        }
        engine => engine.is_some(),
    }
}

fn given_variables(arguments: &mut Arguments) -> Map {
    let mut variables = arguments.map("defaults", "Variables for the template.");
    variables
        .extend(arguments.map("context", "Variables for the template, which win over `defaults`."));
    variables
}

impl Templating {
    /// Read this last: as in Salt, arguments that the state does not know become variables too.
    /// `own` gives the variables that the state itself offers.
    pub(crate) fn parse(arguments: &mut Arguments, own: impl FnOnce() -> Map) -> Option<Self> {
        let given = given_variables(arguments);
        wants_jinja(arguments).then(|| {
            let mut variables = own();
            variables.set("saltenv", arguments.saltenv());
            variables.extend(arguments.rest().into_iter().chain(given));
            Self { variables }
        })
    }

    /// For the states whose sources are templates by default.
    pub(super) fn parse_unless_off(arguments: &mut Arguments) -> Option<Self> {
        let variables = given_variables(arguments);
        let is_default = arguments.lacks("template");
        (wants_jinja(arguments) || is_default).then_some(Self { variables })
    }

    pub(super) fn render(
        &self,
        facts: &Facts,
        template: Template,
        name: &str,
        source: Option<&str>,
    ) -> Result<Content, PlanError> {
        let mut variables =
            source.map(|source| map! { "name" => name, "source" => source }).unwrap_or_default();
        variables.extend(self.variables.clone());
        if let Some(accumulated) = facts.host().per_run::<Accumulators>().variable(name) {
            variables.set("accumulator", accumulated);
        }
        let bytes = facts.rendered(Rendering { purpose: name.to_owned(), template, variables })?;
        if bytes.trim_ascii() == b"None" {
            return Err(PlanError::failed(format!(
                "the template for {name} gives only `None`, which is how it prints a null"
            )));
        }
        Ok(Content::Bytes(bytes))
    }
}
