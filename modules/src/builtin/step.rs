//! `salt.*`: the steps of an orchestration. Carrying them out is the executor's part.

use std::time::Duration;

use futures::future::BoxFuture;
use push_compiler::Call;
use push_value::{Map, Value};

use super::define;
use crate::args::{Arguments, items};
use crate::error::Error;
use crate::facts::{Facts, Stop};
use crate::host::{CallError, Host};
use crate::plan::invocation::comma_list;
use crate::plan::{Claim, Definition, Outcome, Plan, State};

pub(crate) const STATES: &[Definition] = &[
    define!(
        "salt.function",
        "In an orchestration: calls the function `name` on hosts.",
        Step::function
    ),
    define!(
        "salt.runner",
        "In an orchestration: runs another one. `name` is `state.orchestrate`.",
        Step::runner
    ),
    define!("salt.state", "In an orchestration: applies states to hosts.", Step::state),
];

/// Carries out steps on behalf of the controller.
pub trait Conductor: Send + Sync {
    fn conduct<'a>(
        &'a self,
        step: &'a Step,
        controller: Host,
        is_dry_run: bool,
    ) -> BoxFuture<'a, Outcome>;
}

pub struct Step {
    pub id: String,
    pub kind: StepKind,
    /// The execution function or the runner, as Salt names it, and its arguments.
    pub function: String,
    pub call: Call,
}

pub enum StepKind {
    States(Audience),
    Function(Audience),
    Orchestration,
}

/// The hosts of a step, and how it goes through them.
pub struct Audience {
    pub target: String,
    /// One of Salt's matchers.
    pub matcher: String,
    pub batch: Option<String>,
    pub subset: Option<usize>,
    pub timeout: Option<Duration>,
    pub allow_fail: usize,
    /// Hosts whose failure does not count.
    pub may_fail: Vec<String>,
    pub skip_unreachable: bool,
    /// Start no further wave once the step has failed.
    pub failhard: bool,
    /// Do not take the hosts' locks.
    pub concurrent: bool,
    pub return_log: Option<ReturnLog>,
}

/// Salt's returner `rawfile_json`.
pub struct ReturnLog {
    pub file: Option<String>,
    /// The section of `master` that has its settings.
    pub section: Option<String>,
}

impl Step {
    /// The names of Salt's runner for orchestrations.
    pub const ORCHESTRATORS: [&str; 3] = ["state.orchestrate", "state.orch", "state.sls"];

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
        let audience = Audience {
            allow_fail: arguments
                .number("allow_fail", "How many hosts may fail without failing the step.")
                .unwrap_or(0),
            concurrent: arguments
                .is_set("concurrent", "Neither take nor wait for the hosts' locks."),
            ..Audience::parse(arguments)
        };
        arguments.moot(&["queue", "orchestration_jid"]);
        Self::new(arguments, StepKind::States(audience), function, Call { args, kwargs })
    }

    fn function(arguments: &mut Arguments) -> Self {
        let about = "The function's arguments. Text of the form `key=value` is a keyword.";
        let args = match arguments.value("arg", about) {
            Some(Value::Str(words)) => words.split_whitespace().map(Value::from).collect(),
            given => given.map(items).unwrap_or_default().to_vec(),
        };
        let call = Call { args, kwargs: arguments.map("kwarg", "The function's keywords.") };
        arguments.missing(&["fail_function"]);
        let function = arguments.name();
        if !function.starts_with("state.")
            && let Err(CallError::Unsupported(reason)) = arguments.check_call(&function, &call)
        {
            arguments.refuse("name", reason);
        }
        let audience = Audience::parse(arguments);
        Self::new(arguments, StepKind::Function(audience), &function, call)
    }

    fn runner(arguments: &mut Arguments) -> Self {
        let runner = arguments.name();
        if !Self::ORCHESTRATORS.contains(&runner.as_str()) {
            arguments
                .refuse("name", format!("push has no runner {runner}, only state.orchestrate"));
        }
        let mut mods = arguments.list("mods", "The orchestration's SLS files.");
        mods.extend(arguments.list("arg", "Another name for `mods`."));
        if mods.is_empty() {
            arguments.reject("mods", "`mods` is required");
        }
        arguments.missing(&["pillar_enc"]);
        let call = Call { args: vec![mods.join(",").into()], kwargs: keywords(arguments) };
        Self::new(arguments, StepKind::Orchestration, &runner, call)
    }

    fn new(arguments: &Arguments, kind: StepKind, function: &str, call: Call) -> Self {
        let id = arguments.chunk().map_or_else(|| arguments.name(), |chunk| chunk.id.clone());
        Self { id, kind, function: function.to_owned(), call }
    }

    async fn conduct(&self, host: Host, is_dry_run: bool) -> Result<Outcome, Error> {
        let conductor = host.shared().conductor.get();
        let conductor = conductor.ok_or_else(|| Error::failed("this is not an orchestration"))?;
        Ok(conductor.conduct(self, host.clone(), is_dry_run).await)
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

impl Audience {
    fn parse(arguments: &mut Arguments) -> Self {
        let target = match arguments.peek("tgt") {
            Some(Value::List(_)) => arguments.list("tgt", "The hosts.").join(","),
            _ => arguments.required("tgt", "The hosts."),
        };
        let is_list = arguments.peek("tgt").is_some_and(|tgt| tgt.as_list().is_some());
        let about =
            "How to read `tgt`: `glob` (the default), `list`, `grain`, `compound` and so on.";
        let matcher = arguments.text("tgt_type", about);
        let matcher = matcher.or(arguments.text("expr_form", "An older name for `tgt_type`."));
        arguments.moot(&["ssh"]);
        if arguments.text("roster", "Only `flat`.").is_some_and(|roster| roster != "flat") {
            arguments.refuse("roster", "a step's hosts come from the orchestration's roster");
        }
        let about = "`False` forgives hosts that cannot be reached, if at least one can.";
        Self {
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
            return_log: ReturnLog::parse(arguments),
        }
    }
}

impl ReturnLog {
    fn parse(arguments: &mut Arguments) -> Option<Self> {
        let about = "`rawfile_json` appends each host's return to a file on the controller.";
        let returner = arguments.text("ret", about).filter(|name| !name.is_empty());
        let settings = arguments.map("ret_kwargs", "`filename`, for `ret`.");
        let section = arguments.text("ret_config", "The section of `master` that `ret` reads.");
        if returner.as_ref()? != "rawfile_json" {
            arguments.refuse("ret", "the only returner in push is rawfile_json");
        }
        Some(Self { file: settings.get("filename").map(Value::to_string), section })
    }
}

impl State for Step {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, Stop> {
        let plan = Plan::task(Outcome::default(), |host| self.conduct(host, false));
        Ok(plan.rehearsed_by(|host| self.conduct(host, true)))
    }

    /// Steps follow the controller's own states, whose files they may use, but not each other.
    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Reads("/".into())]
    }
}
