//! States in Python, the tree's or Salt's. push keeps their order, guards and retries.

use itertools::Itertools;
use push_compiler::{Chunk, Tree};
use push_value::{Map, Value, map};

use crate::args::review::spells_slots;
use crate::args::{Arguments, has_slot, items, octal};
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State, Watch};
use crate::result::{Error, StateReturn};

const GUARDS: [&str; 4] = ["onlyif", "unless", "creates", "cmd_opts_exclude"];
const CONTROLS: [&str; 8] = [
    "aggregate",
    "failhard",
    "fire_event",
    "no_log",
    "onfail_stop",
    "parallel",
    "reload_grains",
    "retry",
];

pub(crate) struct PythonState {
    /// Salt's low data.
    low: Map,
    /// Of the states that it has requisites on. `clean` spares their files.
    others: Vec<Map>,
    can_react: bool,
    fills_slots: bool,
}

impl PythonState {
    pub(crate) fn parse(
        tree: &Tree,
        chunk: &Chunk,
        requisites: &[&Chunk],
        can_react: bool,
        arguments: &mut Arguments,
    ) -> Self {
        let fills_slots = spells_slots(tree, chunk);
        let salt_guards =
            fills_slots && GUARDS.iter().filter_map(|name| arguments.peek(name)).any(has_slot);
        let is_salts =
            |key: &str| !CONTROLS.contains(&key) && (salt_guards || !GUARDS.contains(&key));
        arguments.take(is_salts);
        arguments.are_for_salt = true;
        let mut low = chunk.to_low();
        low.retain(|key, _| key.as_str().is_some_and(is_salts));
        if let Some(umask) = low.shift_remove("umask").filter(|it| !it.is_null()) {
            match octal(&umask) {
                Some(umask) => low.set("__umask__", umask),
                None => arguments.reject("umask", "`umask` must be an octal mode such as 022"),
            }
        }
        Self {
            low,
            others: requisites.iter().map(|chunk| chunk.to_low()).collect(),
            can_react,
            fills_slots,
        }
    }

    fn plan_for(&self, low: Map) -> Plan<'_> {
        let (predicted, same) =
            (StateReturn::pending("Python would run it", Map::new()), low.clone());
        Plan::opaque(predicted, |host| self.run(host, low, false))
            .with_dry_run(|host| self.run(host, same, true))
    }

    async fn run(&self, host: Host, low: Map, is_test: bool) -> Result<StateReturn, Error> {
        let request = map! { "low" => low, "others" => self.others.clone(), "fills_slots" => self.fills_slots };
        let answer = host.ask_worker("state", request, is_test).await?;
        read_return(&answer).ok_or_else(|| {
            Error::Failed(format!("the state returned {}, and no result", answer.kind()))
        })
    }
}

fn read_return(answer: &Value) -> Option<StateReturn> {
    let fields = answer.as_map()?;
    let list =
        |key| fields.get(key).filter(|it| !it.is_null()).map(items).unwrap_or_default().iter();
    let mut outcome = StateReturn {
        result: Some(fields.get("result")?).filter(|it| !it.is_null()).map(Value::is_truthy),
        changes: fields.get("changes")?.as_map()?.clone(),
        comment: list("comment").join("\n"),
        warnings: list("warnings").map(Value::to_string).collect(),
    };
    // Salt lists these as states of their own.
    for part in list("sub_state_run") {
        let (name, mut part) =
            (part.as_map()?.get("low")?.as_map()?.get("name")?, read_return(part)?);
        if !part.changes.is_empty() {
            part.changes = map! { name.clone() => part.changes };
        }
        part.result = if part.result == Some(true) { outcome.result } else { part.result };
        outcome.merge(part);
    }
    Some(outcome)
}

impl State for PythonState {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        Ok(self.plan_for(self.low.clone()))
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        let mut low = self.can_react.then(|| self.low.clone())?;
        let function = low.insert("fun".into(), "mod_watch".into());
        low.extend(
            map! { "sfun" => function, "__reqs__" => map! { "watch" => self.others.clone() } },
        );
        Some(Ok(self.plan_for(low)))
    }
}
