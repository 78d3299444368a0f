//! `clean: True`: removing from a folder what no state puts there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use push_value::Map;

use super::pattern::Patterns;
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Facts, PlanError};
use crate::plan::{Declaration, OutputPath};

pub(super) struct Clean {
    excluded: Patterns,
    pub(super) requisites: Vec<Declaration>,
}

/// By paths relative to the folder that is cleaned.
#[derive(Default)]
struct Spared {
    entries: Vec<PathBuf>,
    trees: HashSet<PathBuf>,
}

impl Clean {
    pub(super) fn parse(arguments: &mut Arguments, excluded: Patterns) -> Option<Self> {
        let about = "Remove all else from the folder, but for what is made by the states that this one has a requisite on.";
        arguments.is_set("clean", about).then(|| Self { excluded, requisites: Vec::new() })
    }

    /// Removes what lies below `folder`, but for `wanted`, which are relative to it.
    /// Gives every path that goes, also those within a folder that does.
    pub(super) fn draft<'w>(
        &self,
        draft: &mut Draft,
        folder: &Path,
        wanted: impl IntoIterator<Item = &'w Path>,
        changes: &mut Map,
    ) -> Result<Vec<String>, PlanError> {
        let facts = draft.facts;
        let (mut spared, found) =
            PlanError::both(self.outputs_of_requisites(facts, folder), facts.descendants(folder))?;
        let real = facts.real_path(folder)?;
        for (relative, _) in &found {
            if self.excluded.matches(&relative.to_string_lossy()) {
                spared.trees.insert(relative.clone());
            }
            if spared.trees.contains(relative) && draft.is_removed(&real.join(relative)) {
                let path = folder.join(relative);
                let reason = "is in the way of the source's files, but `clean` must spare it";
                return Err(PlanError::failed(format!("{} {reason}", path.display())));
            }
        }
        spared.entries.extend(wanted.into_iter().map(Path::to_owned));
        let kept = spared.entries.iter().chain(&spared.trees);
        let kept: HashSet<&Path> = kept.flat_map(|path| path.ancestors()).collect();

        let (mut removed, mut all) = (Vec::new(), Vec::new());
        for (relative, _) in found {
            let entry = real.join(&relative);
            let stays = kept.contains(relative.as_path())
                || relative.ancestors().any(|above| spared.trees.contains(above));
            all.extend((!stays).then(|| folder.join(&relative).display().to_string()));
            if !stays && !draft.is_removed(&entry) {
                draft.remove(&entry);
                removed.push(folder.join(relative).display().to_string());
            }
        }
        if !removed.is_empty() {
            changes.set("removed", removed);
        }
        Ok(all)
    }

    fn outputs_of_requisites(&self, facts: &Facts, folder: &Path) -> Result<Spared, PlanError> {
        let real = facts.real_path(folder)?;
        let mut spared = Spared::default();
        PlanError::for_each(&self.requisites, |requisite| {
            PlanError::for_each(requisite.outputs(facts, folder)?, |output| {
                let (OutputPath::Entry(name) | OutputPath::Tree(name)) = &output;
                let below = |path: &Path, top| path.strip_prefix(top).map(Path::to_owned).ok();
                // The path as it is written keeps the links on the way to it.
                spared.entries.extend(below(name, folder));
                spared.entries.extend(below(&facts.entry_path(name)?, &real));
                if let OutputPath::Tree(_) = output {
                    spared.trees.extend(below(&facts.real_path(name)?, &real));
                }
                Ok(())
            })
        })?;
        Ok(spared)
    }
}
