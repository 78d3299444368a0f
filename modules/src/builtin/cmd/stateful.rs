//! Turning a command's end into a state's outcome. A stateful command says itself what changed.

use push_value::{Map, Value};

use crate::args::Arguments;
use crate::error::Error;
use crate::host::Host;
use crate::plan::invocation::Completion;
use crate::plan::{Outcome, Plan};

pub(super) struct Reporting {
    is_stateful: bool,
    /// What to run instead in a dry run.
    test_name: Option<String>,
}

impl Reporting {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let stateful = arguments.value(
            "stateful",
            "The output's last line, or all of it as JSON, has `changed=yes` and perhaps a `comment`. \
             `[test_name: COMMAND]` also gives a command for dry runs.",
        );
        let settings = stateful.and_then(Value::as_list).and_then(<[Value]>::first);
        Self {
            is_stateful: settings.is_some() || stateful.and_then(Value::as_bool) == Some(true),
            test_name: settings
                .and_then(|first| Some(first.as_map()?.get("test_name")?.to_string())),
        }
    }

    pub(super) fn forecast(&self, command: &str, changes: Map) -> Outcome {
        let changes = if self.is_stateful { Map::new() } else { changes };
        Outcome::pending(format!("Command \"{command}\" would be run"), changes)
    }

    pub(super) fn with_rehearsal<'s, F>(
        &'s self,
        plan: Plan<'s>,
        run: impl FnOnce(Host, &'s str) -> F + Send + 's,
    ) -> Plan<'s>
    where
        F: Future<Output = Result<Outcome, Error>> + Send + 's,
    {
        let Some(command) = &self.test_name else {
            return plan;
        };
        plan.rehearsed_by(move |host| async move {
            let mut outcome = run(host, command).await?;
            outcome.result =
                outcome.result.filter(|succeeded| !succeeded || outcome.changes.is_empty());
            Ok(outcome)
        })
    }

    pub(super) fn outcome(&self, command: &str, completion: Completion) -> Outcome {
        let result = Some(completion.succeeded());
        let outcome = if self.is_stateful {
            match interpret(&completion) {
                Ok(outcome) => outcome,
                Err(reason) => return Outcome::failed(reason).with_changes(completion.into_map()),
            }
        } else {
            Outcome::changed(format!("Command \"{command}\" run"), completion.into_map())
        };
        Outcome { result, ..outcome }
    }
}

fn interpret(completion: &Completion) -> Result<Outcome, &'static str> {
    if completion.stdout.is_empty() {
        return Ok(Outcome::unchanged(&completion.stderr));
    }
    let (mut said, other_output) = match serde_json::from_str(&completion.stdout) {
        Ok(Value::Map(said)) => (said, ""),
        Ok(_) => return Err("a stateful command's JSON must be an object"),
        Err(_) => {
            let (before, last) =
                completion.stdout.rsplit_once('\n').unwrap_or(("", &completion.stdout));
            (
                pairs(last).ok_or(
                    "a stateful command must print JSON, or end with a line of name=value pairs",
                )?,
                before,
            )
        }
    };
    let comment =
        said.shift_remove("comment").map(|comment| comment.to_string()).unwrap_or_default();
    match said.get("changed").map(|changed| changed.to_string().to_lowercase()).as_deref() {
        None | Some("false" | "no" | "0") => return Ok(Outcome::unchanged(comment)),
        Some("true" | "yes" | "1") => {}
        Some(_) => return Err("a stateful command's `changed` must be yes or no"),
    }
    for (key, value) in completion.clone().into_map() {
        said.entry(key).or_insert(value);
    }
    said.set("stdout", other_output);
    Ok(Outcome::changed(comment, said))
}

fn pairs(line: &str) -> Option<Map> {
    shlex::split(line)?.iter().map(|pair| pair.split_once('=')).collect()
}
