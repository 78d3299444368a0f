use push_value::{Map, map};

use super::pip::{Packages, Pip};
use super::requirement::normalized;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

pub(super) struct Removed {
    name: String,
    pip: Pip,
}

impl Removed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["log", "timeout"]);
        arguments.unsupported(&["requirements"]);
        Self { name: arguments.name(), pip: Pip::parse(arguments) }
    }

    fn is_in(&self, installed: &Packages) -> bool {
        installed.contains_key(&normalized(&self.name))
    }

    fn unchanged(&self) -> StateReturn {
        StateReturn::unchanged(format!("{} is not installed", self.name))
    }

    fn predicted(&self) -> StateReturn {
        StateReturn::pending(format!("{} would be removed", self.name), Map::new())
    }

    async fn is_installed(&self, host: &Host) -> Result<bool, Error> {
        Ok(self.is_in(&self.pip.list(host, None).await?))
    }

    async fn run(&self, host: Host, is_known: bool) -> Result<StateReturn, Error> {
        let name = &self.name;
        if !is_known && !self.is_installed(&host).await? {
            return Ok(self.unchanged());
        }
        let output = self.pip.run(&host, &["uninstall", "--yes", "--", name]).await?;
        if self.is_installed(&host).await? {
            return Err(Error::failed(format!("{name} is still installed\n{}", output.trim())));
        }
        Ok(StateReturn::changed(format!("{name} was removed"), map! { name => "Removed" }))
    }
}

impl State for Removed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.pip.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        match self.pip.installed(facts)? {
            Some(installed) if self.is_in(&installed) => {
                Ok(Plan::opaque(self.predicted(), |host| self.run(host, true)))
            }
            Some(_) => Ok(Plan::Settled(self.unchanged())),
            None if let Some(blocked) = self.pip.obstacle(facts, &self.predicted())? => Ok(blocked),
            None => Ok(Plan::opaque(self.predicted(), |host| self.run(host, false)).with_dry_run(
                move |host| async move {
                    Ok(if self.is_installed(&host).await? {
                        self.predicted()
                    } else {
                        self.unchanged()
                    })
                },
            )),
        }
    }
}
