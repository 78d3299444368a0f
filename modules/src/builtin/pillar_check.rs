//! `test.check_pillar`

use push_compiler::traverse;
use push_value::Value;

use crate::args::Arguments;
use crate::facts::{Facts, PlanError};
use crate::plan::{Claim, Plan, State};

/// An argument, its description, what it asks for, and the test for that.
type Demand = (&'static str, &'static str, &'static str, fn(&Value) -> bool);

const DEMANDS: [Demand; 6] = [
    ("present", "Keys that must be there.", "there", |_| true),
    ("boolean", "Keys that must be booleans.", "a boolean", |value| {
        matches!(value, Value::Bool(_))
    }),
    ("integer", "Keys that must be whole numbers.", "a whole number", |value| {
        matches!(value, Value::Int(_) | Value::Bool(_))
    }),
    ("string", "Keys that must be text.", "text", |value| matches!(value, Value::Str(_))),
    ("listing", "Keys that must be lists.", "a list", |value| matches!(value, Value::List(_))),
    ("dictionary", "Keys that must be mappings.", "a mapping", |value| {
        matches!(value, Value::Map(_))
    }),
];

pub(super) struct PillarCheck {
    keys: Vec<(String, Demand)>,
    is_verbose: bool,
}

impl PillarCheck {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let mut keys = Vec::new();
        for demand @ (name, about, ..) in DEMANDS {
            keys.extend(arguments.list(name, about).into_iter().map(|key| (key, demand)));
        }
        if keys.is_empty() {
            arguments.reject("present", "name at least one pillar key to check");
        }
        Self { keys, is_verbose: arguments.is_set("verbose", "Name the keys that pass too.") }
    }
}

impl State for PillarCheck {
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let pillar = Value::from(facts.host().renderer().pillar().clone());
        let (mut faults, mut passes) = (Vec::new(), Vec::new());
        for (key, (_, _, wanted, fits)) in &self.keys {
            match traverse(&pillar, key, ":") {
                None | Some(Value::Null) => faults.push(format!("Pillar key {key} is missing")),
                Some(value) if !fits(value) => {
                    faults.push(format!("Pillar key {key} is {}, not {wanted}", value.kind()))
                }
                Some(_) => {
                    passes.extend(self.is_verbose.then(|| format!("Pillar key {key} is {wanted}")))
                }
            }
        }
        match (faults.is_empty(), [faults, passes].concat().join("\n")) {
            (false, report) => Err(PlanError::Failed(report)),
            (true, report) if self.is_verbose => Ok(Plan::unchanged(report)),
            (true, _) => Ok(Plan::unchanged("The pillar is as it should be")),
        }
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }
}
