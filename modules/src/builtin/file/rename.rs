use std::path::Path;

use push_value::{Map, map};

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Permissions};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Rename {
    name: String,
    source: String,
    force: bool,
    makedirs: bool,
}

impl Rename {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: path_name(arguments),
            source: arguments.required(
                "source",
                "The path to move. If nothing is there, there is nothing to do.",
            ),
            force: arguments.is_set("force", "Replace what is at `name`."),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
        }
    }
}

impl State for Rename {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Entry, &self.name);
        needs.file(Aspect::Entry, &self.source);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { name, source, .. } = self;
        let to = facts.entry_path(&facts.absolute(name)?)?;
        let from = facts.entry_path(&facts.absolute(source)?)?;
        let (moved, replaced) = (facts.entry_kind(&from)?, facts.entry_kind(&to)?);
        if moved.is_none() && !facts.is_expected(&Expected::Path(from.clone())) {
            return Ok(Plan::unchanged(format!("There is no {source} to move")));
        }
        if replaced.is_some() && (!self.force || from == to) {
            return Ok(Plan::unchanged(format!("{name} exists, and is left alone")));
        }
        if from.starts_with(&to) || to.starts_with(&from) {
            return Err(PlanError::failed(format!(
                "cannot move {source} to {name}: one is inside the other"
            )));
        }
        if replaced.is_some() {
            ensure_independent(facts, &from, &to)?;
        }
        let mut draft = Draft::new(facts);
        draft.parent(&to, self.makedirs.then(Permissions::default).as_ref())?;
        draft.rename(&from, &to);
        Ok(Plan::edit(
            draft,
            StateReturn::pending(format!("{source} would be moved to {name}"), Map::new()),
            StateReturn::changed(format!("{source} was moved to {name}"), map! { name => source }),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name), writes(&self.source)]
    }
}

/// Fails if replacing `to` with `from` would destroy data that `from` only points to.
pub(super) fn ensure_independent(facts: &Facts, from: &Path, to: &Path) -> Result<(), PlanError> {
    let lost = |path: &Path| {
        let (path, to) = (path.display(), to.display());
        Err(PlanError::failed(format!(
            "{path} leads to {to}, so replacing that would lose the only copy"
        )))
    };
    if facts.entry_kind(to)? == Some(Kind::Link) {
        return Ok(());
    }
    if facts.leads_through(from, to)? {
        return lost(from);
    }
    if facts.entry_kind(from)? != Some(Kind::Folder) {
        return Ok(());
    }
    let links = facts.descendants(from)?.into_iter().filter(|(_, kind)| *kind == Kind::Link);
    PlanError::for_each(links, |(name, _)| {
        let link = from.join(name);
        let real = facts.real_path(&link)?;
        let Ok(inside) = real.strip_prefix(to) else {
            return Ok(());
        };
        // A link into `to` is sound if `from` brings what it points to.
        let is_brought = facts.real_path(&from.join(inside))?.starts_with(from)
            && facts.kind(&from.join(inside))?.is_some();
        if is_brought || facts.kind(&real)?.is_none() { Ok(()) } else { lost(&link) }
    })
}
