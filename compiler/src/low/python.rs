//! Python that a tree brings along, which Salt would load and push cannot.

use itertools::Itertools;

use crate::context::Context;
use crate::{Chunk, Diagnostic, Place};

pub(super) fn notice(context: &mut Context, chunks: &mut [Chunk]) {
    let environments = chunks.iter().map(|chunk| &chunk.saltenv).dedup().unique();
    for saltenv in environments.cloned().collect_vec() {
        for (path, _) in modules_in(context, &saltenv, "_grains") {
            let problem = Diagnostic::new(Place::new(path, 0), "push does not run Python grains");
            context.warn(|| problem.with_help("set them in the roster or in /etc/salt/grains"));
        }
        for (path, module) in modules_in(context, &saltenv, "_states") {
            for chunk in chunks.iter_mut().filter(|chunk| chunk.state == module) {
                chunk.python_module = Some(path.clone());
            }
        }
    }
}

/// Each module's path and name.
fn modules_in(context: &Context, saltenv: &str, folder: &str) -> Vec<(String, String)> {
    let listing = context.files().list(saltenv, folder).unwrap_or_default();
    let modules = listing.iter().filter_map(|entry| {
        let name = entry.path.strip_suffix(".py")?.trim_end_matches("/__init__");
        let is_module = !(name.contains('/') || name.starts_with('_'));
        is_module.then(|| (format!("{folder}/{}", entry.path), name.to_owned()))
    });
    modules.collect()
}
