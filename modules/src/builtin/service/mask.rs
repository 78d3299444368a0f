use std::path::Path;

use push_value::map;

use super::boot::cannot_react;
use crate::args::Arguments;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::plan::{Change, Op, OutputPath, Plan, ResourceId, State, Watch};
use crate::platform::init::{ServiceOp, is_masked, mask_path};
use crate::result::StateReturn;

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
}

impl State for Mask {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::LinkTarget, mask_path(&self.name, self.runtime));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let done = if self.masked { "masked" } else { "unmasked" };
        if is_masked(facts, name, self.runtime)? == self.masked {
            return Ok(Plan::unchanged(format!("Service {name} is {done}")));
        }
        let key = if self.runtime { "runtime masked" } else { "masked" };
        let changes = map! { key => map! { "old" => !self.masked, "new" => self.masked } };
        let predicted =
            StateReturn::pending(format!("Service {name} would be {done}"), changes.clone());
        let op = ServiceOp::Mask { name: name.clone(), masked: self.masked, runtime: self.runtime };
        let change =
            Change::new(ResourceId::Service(name.clone()), predicted).with_ops([Op::Service(op)]);
        Ok(change
            .reporting(StateReturn::changed(format!("Service {name} was {done}"), changes))
            .into())
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(Err(cannot_react()))
    }

    fn refuses_to_react(&self) -> bool {
        true
    }

    fn outputs(&self, _: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        Ok(vec![OutputPath::Entry(mask_path(&self.name, self.runtime))])
    }
}
