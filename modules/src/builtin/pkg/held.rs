use push_value::Map;

use super::arguments;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Op, Plan, ResourceId, State};
use crate::platform::packages::{AllPackages, PackageOp, PackageSpec, Version};
use crate::result::StateReturn;

pub(super) struct Held {
    specs: Vec<PackageSpec>,
    hold: bool,
    /// Whether the packages that are not named lose their holds.
    frees_others: bool,
}

impl Held {
    pub(super) fn parse(arguments: &mut Arguments, hold: bool) -> Self {
        let specs = arguments::specs(arguments);
        if specs.iter().any(|spec| spec.version != Version::Any) {
            arguments.refuse("version", "push holds a package at its installed version; pkg.installed takes `version` with `hold`");
        }
        let frees_others = match hold {
            true => arguments.is_set("replace", "Take the holds off all other packages."),
            false => arguments.is_set("all", "Take the holds off all packages."),
        };
        Self { specs, hold, frees_others }
    }
}

impl State for Held {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(AllPackages);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let packages = facts.get(&AllPackages)?;
        let named = || self.specs.iter().map(|spec| &spec.name);
        let to_hold: Vec<String> =
            named().filter(|name| self.hold && !packages.is_held(name)).cloned().collect();
        let is_freed = |name: &String| {
            if named().any(|named| named == name) { !self.hold } else { self.frees_others }
        };
        let held = packages
            .all()
            .iter()
            .filter(|package| package.held)
            .map(|package| package.name.clone());
        let to_free: Vec<String> = held.filter(is_freed).collect();

        let predictions = [("Would be held", &to_hold), ("Would no longer be held", &to_free)];
        let predictions: Vec<String> = (predictions.iter().filter(|(_, names)| !names.is_empty()))
            .map(|(what, names)| format!("{what}: {}", names.join(", ")))
            .collect();
        if predictions.is_empty() {
            return Ok(Plan::unchanged("The holds are as they should be"));
        }
        let predicted = StateReturn::pending(predictions.join("\n"), Map::new());
        let resource = ResourceId::Packages([&to_hold[..], &to_free].concat());
        Ok(Plan::op(resource, predicted, Op::Package(PackageOp::Hold { to_hold, to_free }.into())))
    }
}
