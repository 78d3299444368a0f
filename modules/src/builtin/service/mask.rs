use std::path::Path;

use push_value::map;

use super::boot::cannot_react;
use crate::args::Arguments;
use crate::facts::{Aspect, Facts, Needs, Stop, observe};
use crate::plan::{Outcome, OutputPath, Plan, State, Watch};
use crate::platform::init::{Control, is_masked, mask_path, unit_name};

pub(super) struct Mask {
    name: String,
    masked: bool,
    runtime: bool,
}

impl Mask {
    pub(super) fn parse(arguments: &mut Arguments, masked: bool) -> Self {
        Self {
            name: arguments.name(),
            masked,
            runtime: arguments.is_set("runtime", "Mean the mask that lasts only until reboot."),
        }
    }

    fn holds(&self, facts: &Facts) -> Result<bool, Stop> {
        Ok(is_masked(facts, &self.name, self.runtime)? == self.masked)
    }
}

impl State for Mask {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::LinkTarget, mask_path(&self.name, self.runtime));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.name;
        let done = if self.masked { "masked" } else { "unmasked" };
        if self.holds(facts)? {
            return Ok(Plan::unchanged(format!("Service {name} is {done}")));
        }
        let key = if self.runtime { "runtime masked" } else { "masked" };
        let changes = map! { key => map! { "old" => !self.masked, "new" => self.masked } };
        let forecast = Outcome::pending(format!("Service {name} would be {done}"), changes.clone());
        Ok(Plan::task(forecast, move |host| async move {
            Control::mask(&host, &unit_name(name), self.masked, self.runtime).await?;
            Ok(if observe(&host, |facts| self.holds(facts)).await? {
                Outcome::changed(format!("Service {name} was {done}"), changes)
            } else {
                Outcome::failed(format!("systemctl took the order, but {name} is still not {done}"))
            })
        }))
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(Err(cannot_react()))
    }

    fn refuses_to_react(&self) -> bool {
        true
    }

    fn outputs(&self, _: &Facts, _: &Path) -> Result<Vec<OutputPath>, Stop> {
        Ok(vec![OutputPath::Entry(mask_path(&self.name, self.runtime).into())])
    }
}
