//! Reaction files: shaped like an SLS, but each entry is a call of its own, with no requisites.

use std::path::Path;
use std::sync::Arc;

use push_value::{Map, Value};

use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::{TreeKind, read_text};
use crate::formats::yaml::{Content, Node};
use crate::render::host::Host;
use crate::render::pipeline;
use crate::render::pipeline::{Document, Lines, Origin};
use crate::render::renderer::Renderer;

/// One function under one ID.
#[derive(Clone, Debug)]
pub struct ReactionEntry {
    pub id: String,
    /// Such as `local.state.apply`.
    pub function: String,
    pub arguments: Map,
    pub place: Place,
}

/// Renders the file at a `salt://` URL or at a path of this machine.
pub fn render_reactions(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    file: &str,
    variables: &Map,
) -> Result<Vec<ReactionEntry>, Error> {
    let (saltenv, path, text) = match crate::files::split_salt_url(file, "base") {
        Some((saltenv, path)) => (saltenv, path, renderer.tree().read(saltenv, path)),
        None => ("base", file, read_text(Path::new(file))),
    };
    let text = text.map_err(|error| Diagnostic::new(Place::new(file, 0), error.to_string()))?;
    let origin = Origin { kind: TreeKind::State, saltenv, path, sls: "" };
    let Document { root, lines } = pipeline::render(renderer, host, &origin, &text, variables)?;

    let mut entries = Vec::new();
    for (id, body) in lines.root(root)? {
        let id = id.into_value().to_string();
        if let Some(function) = body.as_str() {
            entries.push(entry(&lines, &id, function.into(), lines.place(&body), Vec::new())?);
            continue;
        }
        let what = format!("what stands under '{id}'");
        if !matches!(body.content, Content::Map(_)) {
            return Err(lines.mismatch(&body, &what, "a function such as 'local.cmd.run'").into());
        }
        for (function, items) in lines.map(body, &what)? {
            let place = lines.place(&function);
            let function = lines.text(function, "a function")?;
            let items = lines.list(items, &format!("the arguments of '{function}'"))?;
            entries.push(entry(&lines, &id, function, place, items)?);
        }
    }
    Ok(entries)
}

fn entry(
    lines: &Lines,
    id: &str,
    mut function: String,
    place: Place,
    items: Vec<Node>,
) -> Result<ReactionEntry, Diagnostic> {
    let mut arguments = Map::new();
    for item in items {
        match item.as_scalar() {
            Some(Value::Null) => {}
            // The long form: `local:`, with `- cmd.run` among its arguments.
            Some(Value::Str(rest)) if !function.contains('.') => {
                function = format!("{function}.{rest}");
            }
            _ => {
                let pairs = lines.map(item, "an argument")?.into_iter();
                arguments.extend(pairs.map(|(key, value)| (key.into_value(), value.into_value())));
            }
        }
    }
    Ok(ReactionEntry { id: id.into(), function, arguments, place })
}
