use std::path::Path;

use push_value::{Map, map};

use super::clean::Clean;
use super::placement::Placement;
use super::selection::{Selected, Selection};
use super::symlink::Link;
use super::{Templating, path_name, writes};
use crate::edit::Draft;
use crate::facts::{Aspect, Kind};
use crate::state::{Arguments, Claim, Plan, State};
use crate::{Facts, Needs, Stop};

pub(super) struct Recurse {
    name: String,
    selection: Selection,
    copier: Copier,
}

/// Makes a folder on the host hold a selection of files.
#[derive(Default)]
pub(super) struct Copier {
    pub(super) placement: Placement,
    pub(super) templating: Option<Templating>,
    pub(super) clean: Option<Clean>,
    pub(super) force_symlinks: bool,
    pub(super) sym_mode: Option<u32>,
}

impl Recurse {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.moot(&["keep_source"]);
        if arguments.peek("mode").is_some() {
            arguments.reject(
                "mode",
                "file.recurse takes `file_mode` and `dir_mode`, not `mode`",
            );
        }
        let name = path_name(arguments);
        let selection = Selection::parse(arguments);
        let placement = Placement {
            makedirs: true,
            ..Placement::parse(arguments, "file_mode")
        };
        if placement.check.is_some() {
            arguments.refuse(
                "check_cmd",
                "push does not support `check_cmd` in file.recurse",
            );
        }
        let copier = Copier {
            clean: Clean::parse(arguments, selection.excluded.clone()),
            force_symlinks: arguments
                .is_set("force_symlinks", "Replace a file that is in a link's way."),
            sym_mode: arguments.mode("sym_mode", "The mode of folders that are made for a link."),
            templating: Templating::parse(arguments, || placement.variables()),
            placement,
        };
        Self {
            name,
            selection,
            copier,
        }
    }
}

impl State for Recurse {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        if let (Ok(root), Ok(selected)) = (facts.absolute(&self.name), self.selection.select(facts))
        {
            self.copier.needs(facts, needs, &root, &selected);
        }
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        self.copier.plan(
            facts,
            &facts.absolute(&self.name)?,
            &self.selection.select(facts)?,
        )
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}

impl Copier {
    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs, root: &Path, selected: &Selected) {
        self.placement.needs(facts, needs);
        needs.file(
            if self.clean.is_some() {
                Aspect::Listing
            } else {
                Aspect::Stat
            },
            root,
        );
        for relative in selected.folders.iter().chain(selected.links.keys()) {
            needs.file(Aspect::Entry, root.join(relative));
        }
        for (relative, source) in &selected.files {
            let path = root.join(relative);
            let content = source.content(facts, &path.to_string_lossy(), self.templating.as_ref());
            needs.write(path, content.as_ref().ok());
            needs.note(content);
        }
    }

    pub(super) fn plan<'s>(
        &self,
        facts: &Facts,
        root: &Path,
        selected: &Selected,
    ) -> Result<Plan<'s>, Stop> {
        let mut draft = Draft::new(facts);
        let mut changes = Map::new();
        let mut note = |path: &Path, changed: Map| {
            if !changed.is_empty() {
                changes.set(path.display().to_string(), changed);
            }
        };
        let real = facts.real_path(root)?;
        let existed = match facts.kind(root)? {
            Some(Kind::Folder) => true,
            Some(_) => {
                return Err(Stop::failed(format!(
                    "{} exists and is not a folder",
                    root.display()
                )));
            }
            None => false,
        };
        if !existed {
            note(root, self.folder(&mut draft, &real)?);
        }
        Stop::for_each(
            selected
                .folders
                .iter()
                .filter(|relative| existed || relative.parent().is_some()),
            |relative| {
                note(
                    &join(root, relative),
                    self.folder(&mut draft, &join(&real, relative))?,
                );
                Ok(())
            },
        )?;
        self.make_room(&mut draft, &real, selected)?;
        Stop::for_each(&selected.files, |(relative, source)| {
            let path = root.join(relative);
            let mode = if self.placement.keeps_mode {
                Some(source.mode(facts)?)
            } else {
                self.placement.mode
            };
            let options = self.placement.options(&mut draft, mode)?;
            let content =
                || source.content(facts, &path.to_string_lossy(), self.templating.as_ref());
            note(
                &path,
                self.placement
                    .draft(&mut draft, &real.join(relative), &options, Some(content))?,
            );
            Ok(())
        })?;
        Stop::for_each(&selected.links, |(relative, target)| {
            note(
                &root.join(relative),
                self.link(target)
                    .draft(&mut draft, &real.join(relative), false)?,
            );
            Ok(())
        })?;
        if let (Some(clean), true) = (&self.clean, existed) {
            clean.draft(&mut draft, root, selected.paths(), &mut changes)?;
        }
        draft.group_corrections();
        Ok(draft.conclude(&format!("Folder {}", root.display()), changes))
    }

    fn folder(&self, draft: &mut Draft, path: &Path) -> Result<Map, Stop> {
        let facts = draft.facts;
        let permissions = draft.permissions(&self.placement.ownership, self.placement.dir_mode)?;
        let entry = facts.entry_path(path)?;
        if facts.is_folder(&entry)? {
            return draft.correct(&entry, &permissions);
        }
        if facts.entry_kind(&entry)?.is_some() {
            if self.clean.is_none() {
                return Err(Stop::failed(format!(
                    "{} exists and is not a folder",
                    path.display()
                )));
            }
            draft.remove(&entry);
        }
        draft.make_folder(&entry, &permissions, true)?;
        Ok(map! { "directory" => "new" })
    }

    /// With `clean`, a folder gives way to a file of the same name.
    fn make_room(&self, draft: &mut Draft, real: &Path, selected: &Selected) -> Result<(), Stop> {
        let clears = self.clean.is_some() && !self.placement.keeps_content;
        Stop::for_each(selected.files.keys().filter(|_| clears), |relative| {
            let entry = draft.facts.entry_path(&real.join(relative))?;
            if draft.facts.is_folder(&entry)? {
                draft.remove(&entry);
            }
            Ok(())
        })
    }

    fn link(&self, target: &Path) -> Link {
        Link {
            target: target.to_owned(),
            ownership: self.placement.ownership.clone(),
            makedirs: true,
            dir_mode: self.sym_mode,
            force: self.force_symlinks,
            backupname: None,
        }
    }
}

/// Unlike [`Path::join`], adds no slash for the empty path.
fn join(root: &Path, relative: &Path) -> std::path::PathBuf {
    root.components().chain(relative.components()).collect()
}
