//! Outcomes as data, in the shapes that Salt's users and their scripts know.

use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use push_value::{Map, Value, map};

use super::{CommandOutput, Outcome, StateResult, Verdict};

impl Outcome {
    /// The host's value in `--out json`.
    pub fn to_value(&self) -> Value {
        let mut value = match self {
            Self::Listed => Map::new().into(),
            Self::Compiled(chunks) => chunks.clone().into(),
            Self::Applied(states) => by_tag(states).into(),
            Self::Ran(output) => output.to_map().into(),
            Self::Returned { value, retcode } => {
                map! { "return" => value.clone(), "retcode" => *retcode }.into()
            }
            Self::Refused(problems) => problems.iter().map(ToString::to_string).collect(),
            Self::Unfinished { status, error, states } => {
                map! { "error" => error, "status" => status.keyword(), "states" => by_tag(states) }
                    .into()
            }
        };
        preserve_bytes(&mut value);
        value
    }

    /// The host's value for a call, where states too are a function's return.
    pub fn to_return(&self) -> Value {
        // Salt's code for a run in which a state failed.
        let retcode = if self.verdict() == Verdict::Failed { 2 } else { 0 };
        match self {
            Self::Compiled(_) | Self::Applied(_) => {
                map! { "return" => self.to_value(), "retcode" => retcode }.into()
            }
            _ => self.to_value(),
        }
    }
}

impl CommandOutput {
    fn to_map(&self) -> Map {
        let mut map = map! {
            "retcode" => self.retcode,
            "stdout" => Value::Bytes(self.stdout.clone()),
            "stderr" => Value::Bytes(self.stderr.clone()),
        };
        if self.truncated {
            map.set("truncated", true);
        }
        map
    }
}

impl StateResult {
    /// The state's value in `--out json`.
    pub fn to_value(&self) -> Value {
        let mut value = self.to_map().into();
        preserve_bytes(&mut value);
        value
    }

    /// The local time of day, as Salt spells it.
    #[doc(hidden)]
    pub fn start_time(&self) -> Option<String> {
        time_of_day(self.started)
    }

    fn to_map(&self) -> Map {
        let mut map = map! {
            "name" => self.name.clone(),
            "result" => self.result,
            "changes" => self.changes.clone(),
            "comment" => &self.comment,
            "duration" => self.duration.as_micros() as f64 / 1000.0,
            "start_time" => self.start_time(),
            "__id__" => &self.id,
            "__sls__" => &self.sls,
            "__run_num__" => self.run_number,
        };
        if !self.warnings.is_empty() {
            map.set("warnings", self.warnings.clone());
        }
        map
    }
}

fn by_tag(states: &[Arc<StateResult>]) -> Map {
    states.iter().map(|state| (&state.tag, state.to_map())).collect()
}

fn time_of_day(time: SystemTime) -> Option<String> {
    Some(format!("{:.6}", jiff::Zoned::try_from(time).ok()?.time()))
}

/// JSON holds only text, so bytes that are not UTF-8 are given again, exactly, as `KEY_base64`.
fn preserve_bytes(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(preserve_bytes),
        Value::Map(map) => {
            map.values_mut().for_each(preserve_bytes);
            let exact = map.iter().filter_map(|(key, value)| match value {
                Value::Bytes(bytes) if str::from_utf8(bytes).is_err() => {
                    Some((format!("{key}_base64").into(), BASE64_STANDARD.encode(bytes).into()))
                }
                _ => None,
            });
            let exact: Vec<(Value, Value)> = exact.collect();
            map.extend(exact);
        }
        _ => {}
    }
}
