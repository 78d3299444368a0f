//! `clean: True`: removing from a folder what no state puts there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use push_value::Map;

use super::pattern::Patterns;
use super::selection::Selection;
use crate::Stop;
use crate::edit::Draft;
use crate::state::Arguments;

pub(super) struct Clean {
    spared: Patterns,
    /// The names of the file states that this one requires; with a selection for `file.recurse`.
    required: Vec<(PathBuf, Option<Selection>)>,
}

impl Clean {
    pub(super) fn parse(arguments: &mut Arguments, spared: Patterns) -> Option<Self> {
        let about = "Remove all else from the folder, but for the files of the states that this one requires.";
        if !arguments.is_set("clean", about) {
            return None;
        }
        let required =
            arguments.required_states().iter().filter(|chunk| chunk.state == "file").map(|chunk| {
                let selection = (chunk.function == "recurse")
                    .then(|| Selection::parse(&mut Arguments::of(chunk, &[])));
                (chunk.name.to_string().into(), selection)
            });
        Some(Self { spared, required: required.collect() })
    }

    /// Removes what lies below `folder`, but for `wanted`, which are relative to it.
    pub(super) fn draft<'w>(
        &self,
        draft: &mut Draft,
        folder: &Path,
        wanted: impl IntoIterator<Item = &'w Path>,
        changes: &mut Map,
    ) -> Result<(), Stop> {
        let facts = draft.facts;
        let mut kept: Vec<PathBuf> = wanted.into_iter().map(Path::to_owned).collect();
        let mut kept_whole = Vec::new();
        let real = facts.real_path(folder)?;
        for (name, selection) in &self.required {
            let entry = facts.entry_path(name)?;
            let Ok(relative) = name.strip_prefix(folder).or(entry.strip_prefix(&real)) else {
                continue;
            };
            kept.push(relative.to_owned());
            match selection {
                Some(selection) => {
                    let selected =
                        selection.select(facts.host().renderer().tree()).unwrap_or_default();
                    kept.extend(selected.paths().map(|path| relative.join(path)));
                }
                None => kept_whole.push(relative.to_owned()),
            }
        }
        let kept: HashSet<&Path> = kept.iter().flat_map(|path| path.ancestors()).collect();

        let mut removed = Vec::new();
        for (relative, _) in facts.descendants(folder)? {
            let entry = real.join(&relative);
            let stays = kept.contains(relative.as_path())
                || kept_whole.iter().any(|whole| relative.starts_with(whole))
                || self.spared.matches(&relative.to_string_lossy());
            if !stays && !draft.is_removed(&entry) {
                draft.remove(&entry);
                removed.push(folder.join(relative).display().to_string());
            }
        }
        if !removed.is_empty() {
            changes.set("removed", removed);
        }
        Ok(())
    }
}
