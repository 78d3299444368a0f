//! What a host's states can ask of the job that they run in.

use std::time::Duration;

use futures::future::BoxFuture;
use push_compiler::{Call, Chunk};
use push_value::{Map, Value};

use super::Host;
use crate::result::StateReturn;

/// The mine, the stream of events and the steps of an orchestration. Errors are for people.
pub trait Controller: Send + Sync {
    /// The id of every host in the roster.
    fn hosts(&self) -> Vec<String>;

    /// What a function gives on each host that a target means.
    fn mine<'a>(&'a self, query: &'a MineQuery) -> BoxFuture<'a, Result<Map, String>>;

    /// Does what `salt-call` would for these words. Gives its exit status and its output, or a complaint.
    fn salt_call<'a>(
        &'a self,
        host: &'a Host,
        words: &'a [String],
    ) -> BoxFuture<'a, Result<(u8, String), String>>;

    /// Returns once the event is on disk. `beside` goes next to `data` in the event, not inside it.
    fn send_event<'a>(
        &'a self,
        host: &'a Host,
        tag: &'a str,
        data: Map,
        beside: Map,
    ) -> BoxFuture<'a, Result<(), String>>;

    /// Sends the result of the state `id` as an event, for `fire_event`. A refusal is a warning.
    fn fire_event(&self, host: &Host, suffix: &str, id: &str, result: Value);

    /// A wait hears only the events that are sent after the state before it began.
    fn note_start(&self, chunk: &Chunk);

    /// Gives `reader` the events whose tags match a glob, until it has enough or the time is up.
    fn wait_for_events<'a>(
        &'a self,
        host: &'a Host,
        tags: &'a str,
        timeout: Duration,
        reader: &'a mut dyn EventReader,
    ) -> BoxFuture<'a, Result<(), String>>;

    /// `host` is the controller's own machine, where the orchestration's other states run.
    fn run_step<'a>(
        &'a self,
        step: &'a Step,
        host: &'a Host,
        is_dry_run: bool,
    ) -> BoxFuture<'a, StateReturn>;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MineQuery {
    /// One of Salt's matchers.
    pub matcher: String,
    pub target: String,
    pub function: String,
    /// A host may ask only for what the others list in their `mine_functions`.
    pub is_from_host: bool,
}

pub trait EventReader: Send {
    fn read(&mut self, data: &Value);
    fn has_enough(&self) -> bool;
}

/// A `salt.*` state of an orchestration.
pub struct Step {
    pub id: String,
    pub kind: StepKind,
    /// The execution function or the runner, as Salt names it, and its arguments.
    pub function: String,
    pub call: Call,
}

pub enum StepKind {
    States(StepTargets),
    Function(StepTargets),
    Orchestration,
}

/// The hosts of a step, and how it goes through them.
pub struct StepTargets {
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
}
