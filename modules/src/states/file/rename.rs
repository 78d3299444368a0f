use push_value::{Map, map};

use super::{path_name, writes};
use crate::edit::{Draft, Permissions};
use crate::facts::{Aspect, Expected, Kind};
use crate::state::{Arguments, Claim, Outcome, Plan, State};
use crate::{Facts, Needs, Stop};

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

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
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
            return Err(Stop::failed(format!(
                "cannot move {source} to {name}: one is inside the other"
            )));
        }
        let mut draft = Draft::new(facts);
        // One file replaces another in a single step.
        if replaced.is_some() && [moved, replaced] != [Some(Kind::File); 2] {
            draft.remove(&to);
        }
        draft.parent(&to, self.makedirs.then(Permissions::default).as_ref())?;
        draft.rename(&from, &to);
        Ok(draft.finish(
            Outcome::pending(format!("{source} would be moved to {name}"), Map::new()),
            Outcome::changed(format!("{source} was moved to {name}"), map! { name => source }),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name), writes(&self.source)]
    }
}
