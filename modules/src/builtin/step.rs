//! `salt.*`: the steps of an orchestration. Carrying them out is the executor's part.

use push_compiler::Call;
use push_value::{Map, Value, map};

use super::define;
use crate::args::{Arguments, items};
use crate::facts::{Facts, PlanError};
use crate::host::{CallError, Host, ReturnLog, Step, StepKind, StepTargets};
use crate::plan::{Claim, Controls, Definition, Plan, State};
use crate::platform::exec::comma_list;
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!(
        "salt.function",
        "In an orchestration: calls the function `name` on hosts.",
        StepState::function
    ),
    Definition {
        name: "salt.runner",
        summary: "In an orchestration: runs another one, if `name` is `state.orchestrate`. Any other runner needs Python.",
        parse: |arguments| match arguments.chunk().is_none()
            || Step::ORCHESTRATORS.contains(&&*arguments.name())
        {
            true => Box::new(StepState::runner(arguments)),
            false => Box::new(PythonRunner::parse(arguments)),
        },
    },
    define!("salt.state", "In an orchestration: applies states to hosts.", StepState::state),
];

struct StepState(Step);

impl StepState {
    fn state(arguments: &mut Arguments) -> Self {
        let highstate = arguments.is_set("highstate", "Apply what `top.sls` gives each host.");
        let top = arguments.text("top", "Apply what this top file gives each host.");
        let sls = arguments.list("sls", "The SLS files to apply.");
        let (function, args) = match top {
            _ if highstate => ("state.highstate", Vec::new()),
            Some(top) => ("state.top", vec![top.into()]),
            None => ("state.sls", vec![sls.join(",").into()]),
        };
        if function == "state.sls" && sls.is_empty() {
            arguments.reject("sls", "one of `sls`, `top` and `highstate` is required");
        }
        let kwargs = keywords(arguments);
        let targets = StepTargets {
            allow_fail: arguments
                .number("allow_fail", "How many hosts may fail without failing the step.")
                .unwrap_or(0),
            concurrent: arguments
                .is_set("concurrent", "Neither take nor wait for the hosts' locks."),
            ..step_targets(arguments)
        };
        arguments.ignored(&["queue", "orchestration_jid"]);
        Self::new(arguments, StepKind::States(targets), function, Call { args, kwargs })
    }

    fn function(arguments: &mut Arguments) -> Self {
        let about = "The function's arguments. Text of the form `key=value` is a keyword.";
        let args = match arguments.value("arg", about) {
            Some(Value::Str(words)) => words.split_whitespace().map(Value::from).collect(),
            given => given.map(items).unwrap_or_default().to_vec(),
        };
        let call = Call { args, kwargs: arguments.map("kwarg", "The function's keywords.") };
        arguments.unsupported(&["fail_function"]);
        let function = arguments.name();
        if !function.starts_with("state.")
            && let Err(CallError::Unsupported(reason)) = arguments.check_call(&function, &call)
        {
            arguments.refuse("name", reason);
        }
        let targets = step_targets(arguments);
        Self::new(arguments, StepKind::Function(targets), &function, call)
    }

    fn runner(arguments: &mut Arguments) -> Self {
        let runner = arguments.name();
        let mut mods = arguments.list("mods", "The orchestration's SLS files.");
        mods.extend(arguments.list("arg", "Another name for `mods`."));
        if mods.is_empty() {
            arguments.reject("mods", "`mods` is required");
        }
        arguments.unsupported(&["pillar_enc"]);
        let call = Call { args: vec![mods.join(",").into()], kwargs: keywords(arguments) };
        Self::new(arguments, StepKind::Orchestration, &runner, call)
    }

    fn new(arguments: &Arguments, kind: StepKind, function: &str, call: Call) -> Self {
        let id = arguments.chunk().map_or_else(|| arguments.name(), |chunk| chunk.id.clone());
        Self(Step { id, kind, function: function.to_owned(), call })
    }

    async fn run(&self, host: Host, is_dry_run: bool) -> Result<StateReturn, Error> {
        let controller = host.controller().ok_or_else(|| Error::failed("this is not a job"))?;
        Ok(controller.run_step(&self.0, &host, is_dry_run).await)
    }
}

/// Those that are handed on to `state.sls` as they are.
fn keywords(arguments: &mut Arguments) -> Map {
    let known = [
        ("pillar", "A mapping to merge over the pillar."),
        ("test", "Only a dry run. `False` does not undo the orchestration's `--test`."),
        ("saltenv", "The environment of the SLS files."),
        ("pillarenv", "The environment of the pillar."),
        ("exclude", "SLS files or ids to leave out."),
    ];
    let given = |(name, about)| Some((name, arguments.value(name, about)?.clone()));
    known.into_iter().filter_map(given).collect()
}

fn step_targets(arguments: &mut Arguments) -> StepTargets {
    let target = match arguments.peek("tgt") {
        Some(Value::List(_)) => arguments.list("tgt", "The hosts.").join(","),
        _ => arguments.required("tgt", "The hosts."),
    };
    let is_list = arguments.peek("tgt").is_some_and(|tgt| tgt.as_list().is_some());
    let about = "How to read `tgt`: `glob` (the default), `list`, `grain`, `compound` and so on.";
    let matcher = arguments.text("tgt_type", about);
    let matcher = matcher.or(arguments.text("expr_form", "An older name for `tgt_type`."));
    arguments.ignored(&["ssh"]);
    if arguments.text("roster", "Only `flat`.").is_some_and(|roster| roster != "flat") {
        arguments.refuse("roster", "a step's hosts come from the orchestration's roster");
    }
    let about = "`False` forgives hosts that cannot be reached, if at least one can.";
    StepTargets {
        target,
        matcher: matcher.unwrap_or_else(|| if is_list { "list" } else { "glob" }.into()),
        batch: arguments.text("batch", "Go in waves of this size: `3` or `25%`."),
        subset: arguments.number("subset", "Only this many of the hosts, picked at random."),
        timeout: arguments
            .seconds("timeout", "Seconds for each host, as with `--timeout`.")
            .filter(|limit| !limit.is_zero()),
        allow_fail: 0,
        may_fail: comma_list(arguments, "fail_minions", "Hosts whose failure does not count."),
        skip_unreachable: arguments.flag("expect_minions", about) == Some(false),
        failhard: arguments.peek("failhard").is_some_and(Value::is_truthy),
        concurrent: false,
        return_log: return_log(arguments),
    }
}

fn return_log(arguments: &mut Arguments) -> Option<ReturnLog> {
    let about = "`rawfile_json` appends each host's return to a file on the controller.";
    let returner = arguments.text("ret", about).filter(|name| !name.is_empty());
    let settings = arguments.map("ret_kwargs", "`filename`, for `ret`.");
    let section = arguments.text("ret_config", "The section of `master` that `ret` reads.");
    if returner.as_ref()? != "rawfile_json" {
        arguments.refuse("ret", "the only returner in push is rawfile_json");
    }
    Some(ReturnLog { file: settings.get("filename").map(Value::to_string), section })
}

impl State for StepState {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let plan = Plan::opaque(StateReturn::default(), |host| self.run(host, false));
        Ok(plan.with_dry_run(|host| self.run(host, true)))
    }

    /// Steps follow the controller's own states, whose files they may use, but not each other.
    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Reads("/".into())]
    }
}

/// A runner of Salt's or of the tree's.
struct PythonRunner {
    name: String,
    call: Call,
}

impl PythonRunner {
    fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        if let Err(reason) = arguments.check_runner(&name) {
            arguments.refuse("name", reason);
        }
        let args = arguments.value("arg", "Its arguments.").map(items).unwrap_or_default().to_vec();
        let mut kwargs = arguments.map("kwarg", "Its keywords.");
        kwargs.extend(Controls::own_arguments(arguments));
        Self { name, call: Call { args, kwargs } }
    }

    async fn run(&self, host: Host) -> Result<StateReturn, Error> {
        let returned = host.call_runner(&self.name, self.call.clone()).await?;
        let outcome = match returned.retcode {
            0 => StateReturn::unchanged(format!("The runner {} has run", self.name)),
            code => {
                StateReturn::failed(format!("The runner {} had the return code {code}", self.name))
            }
        };
        Ok(outcome.with_changes(map! { "return" => returned.value }))
    }
}

impl State for PythonRunner {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted =
            StateReturn::pending(format!("The runner {} would run", self.name), Map::new());
        Ok(Plan::opaque(predicted, |host| self.run(host)))
    }
}
