//! Salt's Jinja.

use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use push_value::Map;

use crate::{Diagnostic, Error, Host, Place, Renderer};

pub(crate) struct Rendered {
    pub(crate) text: String,
    file: Arc<str>,
}

impl Rendered {
    /// The template line that produced a line of `text`.
    #[allow(dead_code)]
    pub(crate) fn place_of(&self, line: usize) -> Place {
        Place::new(Arc::clone(&self.file), line)
    }
}

pub(crate) fn render(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    name: &str,
    source: &str,
    variables: &Map,
) -> Result<Rendered, Error> {
    let mut variables = variables.clone();
    variables.set("pillar", renderer.pillar().clone());
    variables.set("opts", renderer.opts().clone());
    if source.contains("grains") {
        variables.set("grains", host.grains()?);
    }
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let mut text = environment
        .render_str(source, Serde(&variables))
        .map_err(|error| {
            Diagnostic::new(
                Place::new(name, error.line().unwrap_or(0)),
                error.to_string(),
            )
        })?;
    if source.ends_with('\n') {
        text.push('\n');
    }
    Ok(Rendered {
        text,
        file: name.into(),
    })
}
