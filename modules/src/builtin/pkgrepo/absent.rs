use push_value::{Map, map};

use super::apt::AptSource;
use super::revision::Revision;
use super::section::Section;
use super::{apk, keys, refresh};
use crate::args::Arguments;
use crate::edit::edit_with;
use crate::facts::{Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::platform::packages::{Manager, Options, package_manager};
use crate::result::{Error, StateReturn};

pub(super) struct Absent {
    name: String,
    apt: AptSource,
    key_ids: Vec<String>,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["copr", "basedir", "root"]);
        arguments.ignored(&["file"]);
        Self {
            name: arguments.name(),
            apt: AptSource::parse_name(arguments),
            key_ids: keys::parse_ids(
                arguments,
                "Keys that apt stops trusting when the repository goes.",
            ),
        }
    }

    fn revision(&self, facts: &Facts) -> Result<Revision, PlanError> {
        match package_manager(facts)?.manager() {
            "apt" => self.apt.remove(facts),
            "apk" => apk::revise(facts, &self.name, None),
            manager => Section { manager, name: &self.name }.remove(facts),
        }
    }

    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let options = Options::default();
        let mut manager = Manager::take(&host, &options).await?;
        edit_with(&host, |facts| Ok((self.revision(facts)?.edits(facts)?, ()))).await?;
        let done = format!("Repository {} was removed", self.name);
        let mut changes = map! { "repo" => &self.name };
        if manager.before.manager() == "apt" {
            for id in &self.key_ids {
                keys::invalidate(&host, id).await?;
                changes.set("keyid", self.key_ids.join(", "));
            }
            refresh(&mut manager, &done).await?;
        }
        Ok(StateReturn::changed(done, changes))
    }
}

impl State for Absent {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.revision(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        if self.revision(facts)?.is_empty() {
            return Ok(Plan::unchanged(format!("There is no repository {}", self.name)));
        }
        let predicted =
            StateReturn::pending(format!("Repository {} would be removed", self.name), Map::new());
        Ok(Plan::opaque(predicted, |host| self.apply(host)))
    }
}
