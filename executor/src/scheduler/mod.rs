//! Running one host's states.
//!
//! States run in Salt's order. While each one's effect can be predicted, the runner plans on as if
//! it had succeeded, and collects the scripts in a [`batch`]. The host stops at the first
//! misprediction, and what was planned beyond it is planned again. A state that cannot be predicted
//! runs alone, as an [`execution`]. Both ways go through [`evaluate`].

mod batch;
mod checkpoints;
mod conflicts;
mod deferral;
mod evaluate;
mod execution;
mod listeners;
mod parsed_graph;
mod pending_triggers;
mod prediction;
mod prefetch;
mod queue;
mod requisites;
mod results;
mod runner;
mod trigger_owner;

#[cfg(test)]
mod tests;

use push_compiler::Chunk;
use tokio_util::sync::CancellationToken;

use self::evaluate::Mode;
use crate::history::Journal;
use crate::model::StateResult;

pub(crate) use parsed_graph::ParsedGraph;
pub(crate) use runner::run;

#[derive(Clone)]
pub(crate) struct Options<'j> {
    pub test: bool,
    /// Keep only the order that requisites and the states' claims call for.
    pub parallel: bool,
    /// For the states that do not say.
    pub failhard: bool,
    /// Off, every state reads its own facts and makes its own requests.
    pub batching: bool,
    /// Whether commands may join batches. Not where one could change the tree that is being read.
    pub batches_commands: bool,
    /// How many states may run at once.
    pub at_once: usize,
    /// Only runs with the same scope share their pending triggers. Empty except on the controller.
    pub trigger_scope: String,
    /// So many states have run before, if these follow them in the same job.
    pub follows: Option<usize>,
    pub journal: Option<&'j Journal<'j>>,
    /// Once cancelled, no state starts; those under way finish.
    pub stop: CancellationToken,
}

impl Options<'_> {
    fn mode(&self) -> Mode {
        if self.test { Mode::DryRun } else { Mode::Real }
    }
}

pub(crate) enum Progress<'a> {
    /// The host is being waited for on behalf of this state. Quick states only finish.
    Started(&'a Chunk),
    /// A result that is to be sent as an event, with the end of its tag.
    Fired(&'a str, &'a StateResult),
    Finished(Box<StateResult>),
    /// Something that the operator should know, and that is no state's result.
    Notice(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    /// [`Options::stop`] left some states unstarted.
    Stopped,
}

type Report<'a> = &'a (dyn Fn(Progress) + Sync);

impl Options<'_> {
    /// Whether the failure of such a state ends the run.
    fn fails_hard(&self, controls: &push_modules::Controls) -> bool {
        controls.failhard.unwrap_or(self.failhard) && !self.test
    }
}
