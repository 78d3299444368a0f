//! What states, execution functions and grains mean on a host.
//!
//! A [`State`] names the [`Facts`] it needs and turns them into a [`Plan`], without side effects.
//! Whoever runs it decides whether to report that plan or to carry it out, and how many states
//! share a round trip. This crate serves `push-executor`; it is not a stable interface.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod accounts;
mod alternatives;
mod content;
mod download;
mod edit;
mod environment;
mod error;
mod facts;
mod functions;
mod grains;
mod host;
mod invocation;
mod keyscan;
mod network;
mod packages;
mod rendering;
mod services;
mod shared;
mod state;
mod states;
mod tool;
mod triggers;

pub use edit::{Check, Edit, EditFailure, EditRequest, Editor, Stale};
pub use error::Error;
pub use facts::{Facts, Needs, Stop};
pub use functions::{Bus, EventReader, Mine, needs_lock};
pub use host::Host;
pub use rendering::render_without_host;
pub use shared::Shared;
pub use state::{
    Change, Claim, Controls, Declaration, Guards, GuardsSay, Outcome, Parameter, Plan, Reference,
    Retry, State, Support, Test, Watch, Work,
};
pub use states::step::{Audience, Conductor, ReturnLog, Step, StepKind};
pub use triggers::{SlsFile, StoredTrigger, TriggerKind, TriggerOrigin};

/// Whether there is an execution function of this name that needs a host.
pub fn has_function(name: &str) -> bool {
    functions::find(name).is_some()
}

/// False if the call would be refused for its function's name or its arguments, on any host.
pub fn is_valid_call(name: &str, call: push_compiler::Call) -> bool {
    functions::check(name, call).is_ok()
}

/// The names of the execution functions that need a host.
pub fn function_names() -> Vec<&'static str> {
    functions::all().map(functions::Function::name).collect()
}
