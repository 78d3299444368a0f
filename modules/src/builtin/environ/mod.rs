//! `environ.setenv`

pub(crate) mod functions;

use push_value::{Map, Value};

use super::define;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::host::environment::Variables;
use crate::plan::{Definition, Plan, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[define!(
    "environ.setenv",
    "Sets environment variables for the commands that this run starts after it.",
    SetEnv::parse
)];

struct SetEnv(Variables);

impl SetEnv {
    fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        let about =
            "The text for the variable `name`, or a mapping of variables. `False` empties one.";
        let given = match arguments.value("value", about) {
            Some(Value::Map(variables)) => variables.clone(),
            value => Map::from_iter([(name, value.cloned())]),
        };
        let unsets = arguments.is_set("false_unsets", "Have `False` unset a variable.");
        arguments.unsupported(&["clear_all"]);
        arguments.ignored(&["update_minion", "permanent"]);
        let mut variables = Variables::new();
        for (name, value) in given {
            let name = name.to_string();
            if !push_transport::Command::is_variable(&name) {
                arguments.refuse("value", format!("sh cannot set a variable named `{name}`"));
            }
            match value {
                Value::Str(text) => drop(variables.insert(name, Some(text))),
                Value::Bool(false) => drop(variables.insert(name, (!unsets).then(String::new))),
                _ => {
                    arguments.reject("value", format!("the value of {name} must be text or False"))
                }
            }
        }
        Self(variables)
    }
}

impl State for SetEnv {
    fn prepares_the_run(&self) -> bool {
        true
    }

    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(facts.environment());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let current = facts.environment()?;
        let differs = |(name, value): &(&String, &Option<String>)| {
            current.get(name.as_str()).and_then(Value::as_str) != value.as_deref()
        };
        let changes: Map =
            self.0.iter().filter(differs).map(|(name, value)| (name, value.as_ref())).collect();
        if changes.is_empty() {
            return Ok(Plan::unchanged("The variables are as they should be"));
        }
        // Salt's dry run reports this state as done, not as pending.
        let predicted = StateReturn::changed("The variables would be set", changes.clone());
        Ok(Plan::opaque(predicted, move |host| async move {
            host.environment().set(self.0.clone());
            Ok(StateReturn::changed("The variables were set", changes))
        }))
    }
}
