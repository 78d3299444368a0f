//! Making a folder on the host hold a selection of files.

use std::path::{Path, PathBuf};

use push_value::{Map, map};

use super::Templating;
use super::clean::Clean;
use super::placement::Placement;
use super::selection::Selected;
use super::source::Source;
use super::symlink::Link;
use crate::edit::{Draft, WriteOptions, write_needs};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::Plan;

#[derive(Default)]
pub(super) struct Copier {
    pub(super) placement: Placement,
    pub(super) templating: Option<Templating>,
    pub(super) clean: Option<Clean>,
    pub(super) force_symlinks: bool,
    pub(super) sym_mode: Option<u32>,
}

/// The plan for one folder as it grows.
struct Copy<'c> {
    draft: Draft<'c>,
    /// The folder as the user named it, for the report, and as it resolves, for the edits.
    root: &'c Path,
    real_root: PathBuf,
    changes: Map,
}

impl Copy<'_> {
    /// Drafts each item. `step` is given its path by both of the folder's names.
    fn each<'i, T>(
        &mut self,
        items: impl IntoIterator<Item = (&'i PathBuf, T)>,
        step: impl Fn(&mut Draft, &Path, &Path, T) -> Result<Map, PlanError>,
    ) -> Result<(), PlanError> {
        // Unlike `Path::join`, this adds no slash for the empty path.
        let join = |root: &Path, relative: &Path| PathBuf::from_iter(root.iter().chain(relative));
        PlanError::for_each(items, |(relative, item)| {
            let path = join(self.root, relative);
            let changed = step(&mut self.draft, &path, &join(&self.real_root, relative), item)?;
            if !changed.is_empty() {
                self.changes.set(path.display().to_string(), changed);
            }
            Ok(())
        })
    }
}

impl Copier {
    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs, root: &Path, selected: &Selected) {
        self.placement.needs(facts, needs);
        let aspect = self.clean.as_ref().map_or(Aspect::Stat, |_| Aspect::Listing);
        needs.file(aspect, root);
        for relative in selected.folders.iter().chain(selected.links.keys()) {
            needs.file(Aspect::Entry, root.join(relative));
        }
        for (relative, source) in &selected.files {
            let path = root.join(relative);
            let content = source.content(facts, &path.to_string_lossy(), self.templating.as_ref());
            write_needs(needs, path, content.as_ref().ok());
            needs.note(content);
        }
    }

    pub(super) fn plan<'s>(
        &self,
        facts: &Facts,
        root: &Path,
        selected: &Selected,
    ) -> Result<Plan<'s>, PlanError> {
        let existed = match facts.kind(root)? {
            Some(Kind::Folder) => true,
            Some(_) => return Err(not_a_folder(root)),
            None => false,
        };
        let mut copy = Copy {
            draft: Draft::new(facts),
            root,
            real_root: facts.real_path(root)?,
            changes: Map::new(),
        };
        let top = PathBuf::new();
        let folders = (!existed).then_some(&top).into_iter().chain(&selected.folders);
        copy.each(folders.map(|path| (path, ())), |draft, path, real, ()| {
            // Salt has what `file.directory` would report, so a folder's path comes twice.
            let own = self.folder(draft, real)?;
            let mut changes = own.clone();
            changes
                .extend((!own.is_empty()).then(|| (path.display().to_string().into(), own.into())));
            Ok(changes)
        })?;
        if self.clean.is_some() && !self.placement.keeps_content {
            copy.each(&selected.files, |draft, _, real, _| remove_if_folder(draft, real))?;
        }
        copy.each(&selected.files, |draft, path, real, source| {
            self.file(draft, path, real, source)
        })?;
        copy.each(&selected.links, |draft, _, real, target| {
            self.link(target).draft(draft, real, false)
        })?;

        let Copy { mut draft, mut changes, .. } = copy;
        if let (Some(clean), true) = (&self.clean, existed) {
            clean.draft(&mut draft, root, selected.paths(), &mut changes)?;
        }
        draft.group_corrections();
        Ok(Plan::update(draft, &format!("Folder {}", root.display()), changes))
    }

    fn folder(&self, draft: &mut Draft, path: &Path) -> Result<Map, PlanError> {
        let facts = draft.facts;
        let permissions = draft.permissions(&self.placement.ownership, self.placement.dir_mode)?;
        let entry = facts.entry_path(path)?;
        if facts.is_folder(&entry)? {
            return draft.correct(&entry, &permissions);
        }
        if facts.entry_kind(&entry)?.is_some() {
            self.clean.as_ref().ok_or_else(|| not_a_folder(path))?;
            draft.remove(&entry);
        }
        draft.make_folder(&entry, &permissions, true)?;
        Ok(map! { "directory" => "new" })
    }

    /// `name` is what a template is told that the file is called.
    pub(super) fn file(
        &self,
        draft: &mut Draft,
        name: &Path,
        path: &Path,
        source: &Source,
    ) -> Result<Map, PlanError> {
        let facts = draft.facts;
        let kept_mode = self.placement.keeps_mode.then(|| source.mode(facts)).transpose()?;
        let options = self.placement.options(draft, kept_mode.or(self.placement.mode))?;
        let content = || source.content(facts, &name.to_string_lossy(), self.templating.as_ref());
        self.placement.draft(
            draft,
            path,
            &WriteOptions { reports_mode: true, ..options },
            Some(content),
        )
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

/// The file that takes the folder's place reports the change.
fn remove_if_folder(draft: &mut Draft, path: &Path) -> Result<Map, PlanError> {
    let entry = draft.facts.entry_path(path)?;
    if draft.facts.is_folder(&entry)? {
        draft.remove(&entry);
    }
    Ok(Map::new())
}

fn not_a_folder(path: &Path) -> PlanError {
    PlanError::failed(format!("{} exists and is not a folder", path.display()))
}
