use push_value::{Map, map};

use super::crontab::Crontab;
use crate::args::Arguments;
use crate::builtin::file::{Sources, Templating};
use crate::edit::unified_diff;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};

pub(super) struct File {
    name: String,
    source: Sources,
    crontab: Crontab,
    replaces: bool,
    templating: Option<Templating>,
}

impl File {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["source_hash", "source_hash_name", "backup"]);
        let name = arguments.name();
        Self {
            source: Sources::single(&name, arguments.saltenv()),
            crontab: Crontab::parse(arguments),
            replaces: arguments.flag("replace", "Replace a crontab that is there. On by default.")
                != Some(false),
            templating: Templating::parse(arguments, Map::new),
            name,
        }
    }

    fn wanted(&self, facts: &Facts) -> Result<String, PlanError> {
        let text = self.source.first(facts)?.text(facts, &self.name, self.templating.as_ref())?;
        // Cron refuses a last line without its end.
        Ok(text.as_str().lines().flat_map(|line| [line, "\n"]).collect())
    }
}

impl State for File {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.crontab.needs(facts, needs);
        needs.note(self.wanted(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (old, new) = PlanError::both(self.crontab.read(facts), self.wanted(facts))?;
        if old.as_str() == new || !self.replaces && !old.as_str().is_empty() {
            return Ok(Plan::unchanged(format!(
                "The crontab of {} is as it should be",
                self.crontab.user
            )));
        }
        // Only its owner can read a crontab.
        let diff = unified_diff(facts.host(), old.as_str().as_bytes(), new.as_bytes(), true);
        let changes = map! { "diff" => diff };
        self.crontab.install(facts, old.encode(&new), "The crontab", "replaced", changes, None)
    }

    fn claims(&self) -> Vec<Claim> {
        Crontab::claims().into_iter().chain(self.source.claims()).collect()
    }
}
