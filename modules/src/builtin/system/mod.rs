//! `system.reboot`

pub(crate) mod functions;

use push_value::{Map, map};

use super::define;
use crate::facts::{Facts, PlanError};
use crate::plan::{Definition, Plan, State};
use crate::result::StateReturn;
use functions::Reboot;

pub(crate) const STATES: &[Definition] = &[define!(
    "system.reboot",
    "Reboots the host and waits until it is back. It acts on every run: give it `onchanges` or a guard.",
    Reboot::parse
)];

impl State for Reboot {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let changes = || -> Map {
            map! { "reboot" => true }
        };
        let predicted = StateReturn::pending("The host would be rebooted", changes());
        Ok(Plan::opaque(predicted, move |host| async move {
            self.run(&host).await?;
            Ok(StateReturn::changed("The host has rebooted and is back", changes()))
        }))
    }
}
