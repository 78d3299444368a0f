use itertools::Itertools;
use push_value::{Map, map};

use super::pip::Pip;
use crate::args::Arguments;
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

const OUTDATED: Option<&str> = Some("--outdated");

pub(super) struct UpToDate(Pip);

impl UpToDate {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self(Pip::parse(arguments))
    }

    async fn dry_run(&self, host: Host) -> Result<StateReturn, Error> {
        Ok(match self.0.list(&host, OUTDATED).await?.keys().join(", ") {
            names if names.is_empty() => unchanged(),
            names => StateReturn::pending(format!("pip would upgrade {names}"), Map::new()),
        })
    }

    async fn run(&self, host: Host) -> Result<StateReturn, Error> {
        let outdated = self.0.list(&host, OUTDATED).await?;
        if outdated.is_empty() {
            return Ok(unchanged());
        }
        let before = self.0.list(&host, None).await?;
        let words: Vec<_> = ["install", "--upgrade", "--"]
            .into_iter()
            .chain(outdated.keys().map(String::as_str))
            .collect();
        self.0.run(&host, &words).await?;
        let after = self.0.list(&host, None).await?;
        let changes: Map = (after.iter().filter(|(name, new)| before.get(*name) != Some(new)))
            .map(|(name, new)| {
                (
                    name,
                    map! { "old" => before.get(name).cloned().unwrap_or_default(), "new" => new },
                )
            })
            .collect();
        Ok(if changes.is_empty() {
            unchanged()
        } else {
            StateReturn::changed("The packages were upgraded", changes)
        })
    }
}

fn unchanged() -> StateReturn {
    StateReturn::unchanged("No package can be upgraded")
}

impl State for UpToDate {
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted = StateReturn::pending("pip would upgrade the packages", Map::new());
        let blocked = self.0.obstacle(facts, &predicted)?;
        Ok(blocked.unwrap_or_else(|| {
            Plan::opaque(predicted, |host| self.run(host)).with_dry_run(|host| self.dry_run(host))
        }))
    }
}
