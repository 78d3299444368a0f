use indexmap::IndexMap;
use itertools::Itertools;
use push_value::{Map, map};

use super::arguments;
use crate::args::Arguments;
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::platform::packages::{Lists, Manager, Options, Refresh, conclude};
use crate::result::{Error, StateReturn};

const SETTLED: &str = "There is nothing to upgrade";

pub(super) struct UpToDate {
    only: Vec<String>,
    options: Options,
    refresh: Refresh,
}

impl UpToDate {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            only: arguments.list("pkgs", "Upgrade only these packages."),
            options: Options::parse(arguments),
            refresh: arguments::refresh(arguments, Refresh::Never),
        }
    }

    async fn due(
        &self,
        manager: &mut Manager<'_>,
        lists: Lists,
    ) -> Result<IndexMap<String, String>, Error> {
        let mut upgrades = manager.upgrades(lists).await?;
        upgrades.retain(|name, _| {
            (self.only.is_empty() || self.only.contains(name)) && !manager.before.is_held(name)
        });
        Ok(upgrades)
    }

    async fn dry_run(&self, host: Host) -> Result<StateReturn, Error> {
        let mut manager = Manager::take(&host, &self.options).await?;
        let due = self.due(&mut manager, Lists::Borrowed(self.refresh)).await?;
        if due.is_empty() {
            return Ok(StateReturn::unchanged(SETTLED));
        }
        let change = |(name, new): (&String, &String)| {
            (name.clone(), map! { "old" => manager.before.versions(name).join(","), "new" => new })
        };
        let comment = format!("Would be upgraded: {}", due.keys().join(", "));
        Ok(StateReturn::pending(comment, due.iter().map(change).collect()))
    }

    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let mut manager = Manager::take(&host, &self.options).await?;
        let due = self.due(&mut manager, Lists::Own(self.refresh)).await?;
        if due.is_empty() {
            return Ok(StateReturn::unchanged(SETTLED));
        }
        let names: Vec<&str> =
            due.keys().filter(|_| !self.only.is_empty()).map(String::as_str).collect();
        let upgrade = manager.upgrade(&names).await;
        let (after, changes) = manager.review().await?;
        let left = names.iter().filter(|name| !changes.contains_key(**name)).join(", ");
        let work = upgrade.and_then(|()| match left.as_str() {
            "" if changes.is_empty() => Ok(format!("Kept back: {}", due.keys().join(", "))),
            "" => Ok(format!("Upgraded: {}", changes.keys().join(", "))),
            _ => Err(Error::Failed(format!(
                "{} reported success, but did not upgrade {left}",
                after.manager()
            ))),
        });
        conclude(work, changes)
    }
}

impl State for UpToDate {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted = StateReturn::pending("Packages would be upgraded", Map::new());
        Ok(Plan::opaque(predicted, |host| self.apply(host)).with_dry_run(|host| self.dry_run(host)))
    }
}
