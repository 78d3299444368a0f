//! Salt's roster: Jinja, and then YAML.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use push_inventory::{Problem, parse_roster};
use push_value::Map;

use super::Hosts;
use crate::config::master::MasterConfig;
use crate::diagnostic::Error;
use crate::files::{Roots, TreeKind};
use crate::formats::yaml::Content;
use crate::functions::ControllerFunctions;
use crate::render::host::{Host, OfflineHost};
use crate::render::pipeline;
use crate::render::pipeline::{Document, Origin};
use crate::render::renderer::Renderer;
use crate::render::tree::Tree;

/// Templates import from the roster's own folder.
pub(super) fn render(path: &Path, text: &str, config: &MasterConfig) -> Result<Document, Error> {
    let tree = Tree::new(Roots::base(path.parent()), Roots::default()).without_python();
    let renderer =
        Renderer::new(Arc::new(tree), Arc::new(ControllerFunctions), "", config.opts.clone());
    let host: Arc<dyn Host> = Arc::new(OfflineHost::default());
    let origin =
        Origin { kind: TreeKind::State, saltenv: "base", path: &path.to_string_lossy(), sls: "" };
    pipeline::render(&renderer, &host, &origin, text, &Map::new())
}

pub(super) fn read(document: Document, config: &MasterConfig) -> Result<Hosts, Error> {
    let Document { root, lines } = document;
    let mut roster = Map::new();
    let mut marks = HashMap::new();
    for (id, body) in lines.root(root)? {
        let keys = match &body.content {
            Content::Map(settings) => settings.iter().map(|(key, _)| key.clone()).collect(),
            _ => Vec::new(),
        };
        let name = id.clone().into_value().to_string();
        roster.set(&name, body.into_value());
        marks.insert(name, (id, keys));
    }
    let (inventory, problems) = parse_roster(&roster, &config.roster_defaults);
    let locate = |problem: Problem| {
        let (id, keys) = marks.get(&problem.id)?;
        let key = keys.iter().find(|key| key.as_str() == problem.key.as_deref());
        Some((lines.place(key.unwrap_or(id)), problem))
    };
    Ok((inventory, problems.into_iter().filter_map(locate).collect()))
}
