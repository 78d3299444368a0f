//! `file.exists` and `file.missing`.

use push_value::Map;

use super::path_name;
use crate::args::Arguments;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Presence {
    name: String,
    is_wanted: bool,
}

impl Presence {
    pub(super) fn exists(arguments: &mut Arguments) -> Self {
        Self { name: path_name(arguments), is_wanted: true }
    }

    pub(super) fn missing(arguments: &mut Arguments) -> Self {
        Self { name: path_name(arguments), is_wanted: false }
    }
}

impl State for Presence {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let path = facts.real_path(&facts.absolute(name)?)?;
        match (facts.kind(&path)?.is_some(), self.is_wanted) {
            (true, true) => Ok(Plan::unchanged(format!("{name} exists"))),
            (false, false) => Ok(Plan::unchanged(format!("{name} is not there"))),
            (true, false) => Err(PlanError::failed(format!("{name} exists"))),
            (false, true) if facts.is_expected(&Expected::Path(path)) => {
                Ok(Plan::Settled(StateReturn::pending(
                    format!("{name} would be made by an earlier state"),
                    Map::new(),
                )))
            }
            (false, true) => Err(PlanError::failed(format!("{name} does not exist"))),
        }
    }

    fn claims(&self) -> Vec<Claim> {
        vec![super::reads(&self.name)]
    }
}
