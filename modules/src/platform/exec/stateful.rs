//! A stateful command says itself what changed.

use push_value::{Map, Value};

use super::Completion;
use crate::result::StateReturn;

pub(super) fn interpret(completion: &Completion) -> Result<StateReturn, &'static str> {
    if completion.stdout.is_empty() {
        return Ok(StateReturn::unchanged(&completion.stderr));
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
        None | Some("false" | "no" | "0") => return Ok(StateReturn::unchanged(comment)),
        Some("true" | "yes" | "1") => {}
        Some(_) => return Err("a stateful command's `changed` must be yes or no"),
    }
    for (key, value) in completion.clone().into_map() {
        said.entry(key).or_insert(value);
    }
    said.set("stdout", other_output);
    Ok(StateReturn::changed(comment, said))
}

fn pairs(line: &str) -> Option<Map> {
    shlex::split(line)?.iter().map(|pair| pair.split_once('=')).collect()
}
