use push_value::map;

use super::{path_name, writes};
use crate::edit::Draft;
use crate::facts::Aspect;
use crate::state::{Arguments, Claim, Outcome, Plan, State};
use crate::{Facts, Needs, Stop};

pub(super) struct Absent {
    name: String,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.moot(&["umask"]);
        Self {
            name: path_name(arguments),
        }
    }
}

impl State for Absent {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Entry, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.name;
        let entry = facts.entry_path(&facts.absolute(name)?)?;
        if entry.parent().is_none() {
            return Err(Stop::failed("push will not remove /"));
        }
        if facts.entry_kind(&entry)?.is_none() {
            return Ok(Plan::unchanged(format!("{name} is not there")));
        }
        let mut draft = Draft::new(facts);
        draft.remove(&entry);
        let changes = map! { "removed" => name };
        let forecast = Outcome::pending(format!("{name} would be removed"), changes.clone());
        Ok(draft.finish(
            forecast,
            Outcome::changed(format!("{name} was removed"), changes),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
