use itertools::Itertools;
use push_value::map;

use super::{arguments, resource};
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Op, Plan, State};
use crate::platform::packages::{Options, PackageOp, PackageSpec, Remove, select};
use crate::result::StateReturn;

pub(super) struct Removed(Remove);

impl Removed {
    pub(super) fn parse(arguments: &mut Arguments, purge: bool) -> Self {
        let specs = arguments::specs(arguments);
        arguments.ignored(&["refresh"]);
        Self(Remove { specs, options: Options::parse(arguments), purge, is_alone: false })
    }
}

impl State for Removed {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.0.specs.iter().for_each(|spec| needs.fact(spec.fact()));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let due = select(&self.0.specs, facts, |spec, packages| self.0.is_due(spec, packages))?;
        if due.is_empty() {
            let mut outcome = StateReturn::unchanged(format!(
                "Not installed: {}",
                self.0.specs.iter().join(", ")
            ));
            let patterns = self.0.specs.iter().filter(|spec| spec.name.contains('*'));
            outcome.warnings.extend(
                patterns.map(|spec| format!("{} is read as a name, not as a pattern", spec.name)),
            );
            return Ok(Plan::Settled(outcome));
        }
        let change =
            |spec: &&PackageSpec| (spec.name.clone(), map! { "old" => "", "new" => self.0.done() });
        let comment = format!("Would be {}: {}", self.0.done(), due.iter().join(", "));
        let predicted = StateReturn::pending(comment, due.iter().map(change).collect());
        let remove = Remove { specs: due.into_iter().cloned().collect(), ..self.0.clone() };
        Ok(Plan::op(
            resource(&remove.specs),
            predicted,
            Op::Package(PackageOp::Remove(remove).into()),
        ))
    }
}
