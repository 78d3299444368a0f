//! Running one host's states.
//!
//! States take their turns in Salt's order. While each one's effect can be foreseen, the runner
//! plans on as if it had succeeded and collects the scripts in a [`batch`]; the host stops at the
//! first surprise, and what was planned beyond it is planned again. A state that cannot be
//! foreseen takes a [`turn`] alone.

mod agenda;
mod batch;
mod inferred;
mod ledger;
mod listeners;
mod memory;
mod pending_triggers;
mod program;
mod reach;
mod requisites;
mod result;
mod runner;
mod sketch;
mod trigger_owner;
mod turn;

use push_compiler::Chunk;
use push_modules::Host;
use push_transport::Error;
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;

pub(crate) use program::Program;

pub use result::StateResult;

pub(crate) struct Options<'j> {
    pub test: bool,
    /// Keep only the order that requisites and the states' claims call for.
    pub parallel: bool,
    /// Off, every state reads its own facts and makes its own requests.
    pub batching: bool,
    /// How many states may run at once.
    pub at_once: usize,
    /// Only runs with the same scope share their pending triggers. Empty except on the controller.
    pub trigger_scope: String,
    pub journal: Option<&'j Journal<'j>>,
    /// Once cancelled, no state starts; those under way finish.
    pub stop: CancellationToken,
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

pub(crate) async fn run(
    host: &Host,
    program: &Program,
    options: &Options<'_>,
    report: Report<'_>,
) -> Result<Ending, Error> {
    let ending = runner::run(host, program, options, report).await?;
    host.clear_scratch().await;
    Ok(ending)
}
