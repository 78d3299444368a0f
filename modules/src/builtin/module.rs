//! States that call execution functions.

use itertools::Itertools;
use push_compiler::Call;
use push_value::{Map, Value};

use super::cmd::Wait;
use super::define;
use crate::args::{Arguments, items};
use crate::facts::{Facts, PlanError};
use crate::host::{CallError, Host};
use crate::plan::{Controls, Definition, Plan, State, Watch};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!(
        "module.run",
        "Calls execution functions. Give each as a key, with a list of its arguments; or give one as `name`, with its arguments beside it and its own `name` as `m_name`.",
        Calls::parse
    ),
    define!("module.wait", "Like `module.run`, when a watched state changes.", |a| Wait(
        Calls::parse(a)
    )),
    define!("module.watch", "Another name for `module.wait`.", |a| Wait(Calls::parse(a))),
];

/// A function's arguments that would be taken for the state's own, so they are spelt with `m_`.
const RENAMED: [(&str, &str); 5] = [
    ("m_name", "name"),
    ("m_names", "names"),
    ("m_fun", "fun"),
    ("m_state", "state"),
    ("m_saltenv", "saltenv"),
];

struct Calls {
    steps: Vec<Step>,
    /// Arguments that a function would reject. As in Salt, a dry run does not fail for them.
    mistakes: Vec<String>,
}

struct Step {
    function: String,
    call: Call,
    /// Its key in the state, which the older form does not have.
    key: Option<String>,
}

impl Calls {
    fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["returner"]);
        let keywords =
            arguments.map("kwargs", "With the function in `name`: more keywords for it.");
        let keyed = arguments.take(|key| key.contains('.'));
        let steps = if keyed.is_empty() {
            vec![Step::beside_name(arguments, keywords)]
        } else {
            keyed.iter().map(Step::under_key).collect()
        };
        let mut mistakes = Vec::new();
        for step in &steps {
            match arguments.check_call(&step.function, &step.call) {
                Ok(()) => {}
                Err(CallError::Mistake(reason)) => mistakes.push(reason),
                Err(CallError::Unsupported(reason)) => {
                    arguments.is_refusal_final = true;
                    arguments.refuse("name", reason);
                }
            }
        }
        Self { steps, mistakes }
    }

    fn names(&self) -> String {
        self.steps.iter().map(|step| &step.function).join(", ")
    }

    async fn run(&self, host: Host) -> Result<StateReturn, Error> {
        let mut outcome = StateReturn::unchanged(format!("Called {}", self.names()));
        let mut failures = Vec::new();
        for Step { function, call, key } in &self.steps {
            let (value, retcode) = match host.call_with_status(function, call.clone()).await {
                Ok(returned) => returned,
                Err(error @ Error::Transport(_)) => return Err(error),
                Err(error) => {
                    failures.push(error.to_string());
                    continue;
                }
            };
            let failed = is_failure(&value);
            if failed {
                failures.push(format!("{function} failed: {value}"));
            } else if retcode != 0 {
                outcome.warnings.push(format!(
                    "{function} had the return code {retcode}, which does not fail this state"
                ));
            }
            if !failed || key.is_none() {
                outcome.changes.set(key.as_deref().unwrap_or("ret"), value);
            }
        }
        if !failures.is_empty() {
            (outcome.result, outcome.comment) = (Some(false), failures.join("\n"));
        }
        Ok(outcome)
    }
}

impl Step {
    /// `- file.touch: [name: /a]`. What follows a colon in the key only keeps two keys apart.
    fn under_key((key, given): (&Value, &Value)) -> Self {
        let mut call = Call::default();
        for item in if given.is_null() { &[] } else { items(given) } {
            match item {
                Value::Map(keywords) => call.kwargs.extend(keywords.clone()),
                positional => call.args.push(positional.clone()),
            }
        }
        let key = key.to_string();
        Self {
            function: key.split(':').next().unwrap_or_default().to_owned(),
            call,
            key: Some(key),
        }
    }

    fn beside_name(arguments: &mut Arguments, mut kwargs: Map) -> Self {
        let function = arguments.name();
        let given = match arguments.parameters_of(&function) {
            // What the function does not read is left to be reported as ignored.
            Some(reads) => arguments.take(|key| key != "saltenv" && reads.contains(&own_name(key))),
            None => {
                let common = Controls::parameters();
                arguments.take(|key| {
                    !key.starts_with("__")
                        && key != "kwargs"
                        && common.iter().all(|parameter| parameter.name != key)
                })
            }
        };
        kwargs.extend(
            given.into_iter().map(|(key, value)| (own_name(&key.to_string()).into(), value)),
        );
        Self { function, call: Call { args: Vec::new(), kwargs }, key: None }
    }
}

fn own_name(key: &str) -> &str {
    RENAMED.iter().find(|(spelt, _)| *spelt == key).map_or(key, |(_, name)| name)
}

/// Salt judges by the value alone.
fn is_failure(value: &Value) -> bool {
    let says_so = |(key, value): (&Value, &Value)| match (key.as_str(), value) {
        (Some("result"), Value::Bool(false)) => true,
        (Some("retcode"), code) => *code != Value::Int(0),
        (_, nested) => nested.as_map().is_some() && is_failure(nested),
    };
    match value {
        Value::Bool(succeeded) => !succeeded,
        Value::Map(map) => map.iter().any(says_so),
        _ => false,
    }
}

impl State for Calls {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted = StateReturn::pending(format!("Would call {}", self.names()), Map::new());
        if self.mistakes.is_empty() {
            Ok(Plan::opaque(predicted, |host| self.run(host)))
        } else {
            Ok(Plan::blocked(predicted, self.mistakes.join("; ")))
        }
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.plan(facts))
    }
}
