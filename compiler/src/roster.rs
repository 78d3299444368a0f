//! Reads a file of hosts.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use push_inventory::{Inventory, Problem, ProblemKind, ROSTER_KEYS};
use push_value::Map;

use crate::source::{self, Document, Origin};
use crate::tree::{Kind, read_text};
use crate::yaml::Content;
use crate::{Diagnostic, Error, Host, MasterConfig, OfflineHost, Place, Renderer, Roots, Tree};

/// Reads a Salt roster, which is Jinja and then YAML. Also returns what deserves a warning.
pub fn load_inventory(
    path: &Path,
    config: &MasterConfig,
) -> Result<(Inventory, Vec<Diagnostic>), Error> {
    let name = path.to_string_lossy();
    let whole_file = Place::new(&*name, 0);
    let text = read_text(path).map_err(|it| Diagnostic::new(whole_file.clone(), it.to_string()))?;
    let Document { root, lines } = render(path, &text, config)?;

    let mut roster = Map::new();
    let mut places = HashMap::new();
    for (id, body) in lines.root(root)? {
        let place = lines.place(&id);
        let id = id.into_value().to_string();
        if let Content::Map(settings) = &body.content {
            for (key, _) in settings {
                let name = key.as_str().map(String::from);
                places.insert((id.clone(), name), lines.place(key));
            }
        }
        places.insert((id.clone(), None), place);
        roster.set(id, body.into_value());
    }

    let (inventory, problems) = Inventory::from_roster(&roster, &config.roster_defaults);
    let is_refused = problems.iter().any(Problem::is_fatal);
    let place_of = |it: &Problem| {
        let key = places.get(&(it.id.clone(), it.key.clone()));
        key.or(places.get(&(it.id.clone(), None)))
            .unwrap_or(&whole_file)
    };
    let problems = problems.iter().map(|it| explain(it, place_of(it).clone()));
    match is_refused {
        true => Err(Error::Refused(problems.collect())),
        false => Ok((
            inventory.with_nodegroups(config.nodegroups.clone()),
            problems.collect(),
        )),
    }
}

/// Templates import from the roster's own folder.
fn render(path: &Path, text: &str, config: &MasterConfig) -> Result<Document, Error> {
    let tree = Tree::new(Roots::base(path.parent()), Roots::default());
    let renderer = Renderer::new(Arc::new(tree), "", config.opts.clone());
    let host: Arc<dyn Host> = Arc::new(OfflineHost::default());
    let origin = Origin {
        kind: Kind::State,
        saltenv: "base",
        path: &path.to_string_lossy(),
        sls: "",
    };
    source::render(&renderer, &host, &origin, text, &Map::new())
}

fn explain(problem: &Problem, place: Place) -> Diagnostic {
    let diagnostic = Diagnostic::new(place, problem.to_string());
    match (&problem.kind, &problem.key) {
        (ProblemKind::UnknownKey, Some(key)) => diagnostic.with_suggestion(key, ROSTER_KEYS),
        _ => diagnostic,
    }
}
