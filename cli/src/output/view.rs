//! A host's outcome as reporters read it. The hosts of an orchestration's step, which come only as
//! data in its changes, look the same here as those of a job.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use push_executor::{
    CommandOutput, Event, Map, Outcome, Place, StateResult, Status, Value, Verdict,
};

use crate::ui::page::headline;

pub(crate) struct View<'a> {
    pub(crate) verdict: Verdict,
    pub(crate) body: Body<'a>,
    /// In the order they ran.
    pub(crate) states: Vec<State<'a>>,
}

pub(crate) enum Body<'a> {
    Listed,
    Compiled(&'a [Map]),
    Applied,
    Ran(&'a CommandOutput),
    Returned { value: &'a Value, retcode: i32 },
    Refused(Vec<String>),
    Unfinished(&'a str),
}

pub(crate) struct State<'a> {
    pub(crate) id: &'a str,
    pub(crate) sls: &'a str,
    pub(crate) function: String,
    pub(crate) name: &'a Value,
    pub(crate) place: Option<&'a Place>,
    pub(crate) verdict: Verdict,
    pub(crate) comment: &'a str,
    pub(crate) changes: &'a Map,
    pub(crate) warnings: Vec<&'a str>,
    pub(crate) started: SystemTime,
    pub(crate) duration: Duration,
}

impl<'a> View<'a> {
    pub(crate) fn of(outcome: &'a Outcome) -> Self {
        let (body, states): (_, &[Arc<StateResult>]) = match outcome {
            Outcome::Compiled(chunks) => (Body::Compiled(chunks), &[]),
            Outcome::Applied(states) => (Body::Applied, states),
            Outcome::Ran(output) => (Body::Ran(output), &[]),
            Outcome::Returned { value, retcode, .. } => {
                (Body::Returned { value, retcode: *retcode }, &[])
            }
            Outcome::Refused(problems) => {
                (Body::Refused(problems.iter().map(ToString::to_string).collect()), &[])
            }
            Outcome::Unfinished { error, states, .. } => (Body::Unfinished(error), states),
            _ => (Body::Listed, &[]),
        };
        let states = states.iter().map(|state| State::of(state)).collect();
        Self { verdict: outcome.verdict(), body, states }
    }

    /// Visits this view and those of the hosts of its steps, each with the ids of the steps above it.
    pub(crate) fn walk(&self, host: &str, visit: &mut dyn FnMut(&[&str], &str, &View)) {
        self.walk_below(&[], host, visit);
    }

    fn walk_below(&self, steps: &[&str], host: &str, visit: &mut dyn FnMut(&[&str], &str, &View)) {
        visit(steps, host, self);
        for state in &self.states {
            for (host, view) in state.hosts() {
                view.walk_below(&[steps, &[state.id]].concat(), &host, visit);
            }
        }
    }

    /// Reads a host's value, as `--out json` has it, from the changes of `step`.
    fn in_step(value: &'a Value, step: &State) -> Self {
        let has_states = step.function != "salt.function";
        let field = |key: &str| value.as_map()?.get(key);
        let states_in = |value: &'a Value| -> Option<Vec<State<'a>>> {
            value.as_map()?.iter().map(|(tag, it)| State::in_step(tag, it, step.started)).collect()
        };
        let unfinished = || {
            let keyword = field("status")?.as_str()?;
            let status = STATUSES.into_iter().find(|status| status.keyword() == keyword)?;
            let (body, states) = (Body::Unfinished(field("error")?.as_str()?), field("states")?);
            Some(Self { verdict: Verdict::Unfinished(status), body, states: states_in(states)? })
        };
        let applied = || {
            let states = states_in(value).filter(|_| has_states)?;
            let verdict = states.iter().map(|it| it.verdict).max().unwrap_or(Verdict::Succeeded);
            Some(Self { verdict, body: Body::Applied, states })
        };
        unfinished().or_else(applied).unwrap_or_else(|| {
            let (verdict, body) = match value.as_list().filter(|_| has_states) {
                Some(problems) => {
                    let problems = problems.iter().map(ToString::to_string).collect();
                    (Verdict::Refused, Body::Refused(problems))
                }
                None => (Verdict::Succeeded, Body::Returned { value, retcode: 0 }),
            };
            Self { verdict, body, states: Vec::new() }
        })
    }
}

const STATUSES: [Status; 6] = {
    use Status::{Busy, Interrupted, NotStarted, TimedOut, Unknown, Unreachable};
    [Unreachable, Unknown, Busy, TimedOut, Interrupted, NotStarted]
};

impl<'a> State<'a> {
    pub(crate) fn of(state: &'a StateResult) -> Self {
        Self {
            id: &state.id,
            sls: &state.sls,
            function: state.function.clone(),
            name: &state.name,
            place: Some(&state.place),
            verdict: state.verdict(),
            comment: &state.comment,
            changes: &state.changes,
            warnings: state.warnings.iter().map(String::as_str).collect(),
            started: state.started,
            duration: state.duration,
        }
    }

    fn in_step(tag: &Value, result: &'a Value, step_started: SystemTime) -> Option<Self> {
        let (tag, result) = (tag.as_str()?, result.as_map()?);
        let text = |key: &str| result.get(key).and_then(Value::as_str);
        let changes = result.get("changes")?.as_map()?;
        let warnings = result.get("warnings").and_then(Value::as_list).unwrap_or_default();
        let milliseconds: f64 = result.get("duration")?.to_string().parse().ok()?;
        Some(Self {
            id: text("__id__")?,
            sls: text("__sls__")?,
            function: format!("{}.{}", tag.split_once("_|-")?.0, tag.rsplit_once("_|-")?.1),
            name: result.get("name")?,
            place: None,
            verdict: match result.get("result")?.as_bool() {
                Some(false) => Verdict::Failed,
                Some(true) if changes.is_empty() => Verdict::Succeeded,
                _ => Verdict::Changed,
            },
            comment: text("comment")?,
            changes,
            warnings: warnings.iter().filter_map(Value::as_str).collect(),
            started: text("start_time")
                .and_then(|it| dated(it, step_started))
                .unwrap_or(step_started),
            duration: Duration::try_from_secs_f64(milliseconds / 1000.0).ok()?,
        })
    }

    /// `file.managed motd`.
    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.function, headline(self.id))
    }

    /// `site.sls:3`, or else `in site`.
    pub(crate) fn origin(&self) -> String {
        self.place.map_or_else(|| format!("in {}", self.sls), ToString::to_string)
    }

    /// For a step of an orchestration, what its hosts returned.
    pub(crate) fn hosts(&self) -> Vec<(String, View<'a>)> {
        let returns = self.returns().into_iter().flatten();
        returns.map(|(host, value)| (host.to_string(), View::in_step(value, self))).collect()
    }

    pub(crate) fn returns(&self) -> Option<&'a Map> {
        match self.function.as_str() {
            "salt.state" | "salt.function" => self.changes.get("ret")?.as_map(),
            "salt.runner" => self.changes.get("return")?.as_map()?.get("data")?.as_map(),
            _ => None,
        }
    }
}

/// Results give only the time of day. This is the moment with that time that is nearest to `near`.
fn dated(time_of_day: &str, near: SystemTime) -> Option<SystemTime> {
    const DAY: f64 = 86_400.0;
    let time: jiff::civil::Time = time_of_day.parse().ok()?;
    let later = time.duration_since(jiff::Zoned::try_from(near).ok()?.time()).as_secs_f64();
    let later = (later + DAY / 2.0).rem_euclid(DAY) - DAY / 2.0;
    near.checked_add(Duration::from_secs_f64(later.max(0.0)))
}

/// An event, and the ids of the steps of an orchestration that it came up through.
pub(crate) fn split_steps(mut event: &Event) -> (Vec<&str>, &Event) {
    let mut steps = Vec::new();
    while let Event::Step { id, event: inner, .. } = event {
        steps.push(&**id);
        event = inner;
    }
    (steps, event)
}
