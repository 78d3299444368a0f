//! States that run a user's command or script.

pub(crate) mod functions;
mod run;
mod runner;
mod script;

use super::define;
use crate::facts::{Facts, PlanError};
use crate::plan::{Claim, Definition, Plan, State, Watch};
use run::Run;
pub(crate) use script::{RunScript, interpreter};

pub(crate) const STATES: &[Definition] = &[
    define!("cmd.run", "Runs a shell command.", Run::parse),
    define!("cmd.script", "Sends a script to the host and runs it.", RunScript::parse),
    define!("cmd.wait", "Runs a shell command when a watched state changes.", |a| Wait(
        Run::parse(a)
    )),
    define!("cmd.wait_script", "Runs a script when a watched state changes.", |a| Wait(
        RunScript::parse(a)
    )),
    define!("cmd.watch", "Another name for `cmd.wait`.", |a| Wait(Run::parse(a))),
];

/// A state that acts only when it is told of a change.
pub(super) struct Wait<S>(pub(super) S);

impl<S: State> State for Wait<S> {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        Ok(Plan::unchanged("Waits for a watched state to change"))
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.0.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        self.0.claims()
    }
}
