//! What states, execution functions and grains mean on a host.
//!
//! A [`State`] names the [`Facts`] it needs and turns them into a [`Plan`], without side effects.
//! Whoever runs it decides whether to report that plan or to carry it out, and how many states
//! share a round trip. This crate serves `push-executor`; it is not a stable interface.
//!
//! Each module uses only those before it:
//!
//! 1. `result`: what a state reports, and why something has no result.
//! 2. `fs`: files, edits and preconditions, as data.
//! 3. `host`: the session, grains, rendering and calls.
//! 4. `args`: reading the arguments of states and functions.
//! 5. `facts`: what has been read from the host.
//! 6. `edit`: planning edits, and the scripts that make them.
//! 7. `platform`: facts and ops for accounts, packages, services, crontabs and commands.
//! 8. `plan`: states, guards and their plans.
//! 9. `builtin`: one folder or file for each of Salt's modules.
//! 10. `registry`: from a name to one of those, or to a state that a tree or Salt brings.
//! 11. `history`: what runs have recorded on a host, and undoing or pruning it.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod args;
mod builtin;
mod edit;
mod facts;
mod fs;
mod history;
mod host;
mod plan;
mod platform;
mod registry;
mod result;

pub use args::{Parameter, Support};
pub use builtin::file::{copy, fetch};
pub use builtin::triggers::{SlsFile, StoredTrigger, TriggerKind, TriggerOrigin};
pub use edit::{EditFailure, EditRequest, Editor};
pub use facts::{Facts, Needs, PlanError, Read};
pub use fs::{Check, Edit};
pub use history::{OwnerScope, Ownership, PlanStatus, Program, history, undo};
pub use host::record::{Provenance, Turn};
pub use host::rendering::render_without_host;
pub use host::shared::Shared;
pub use host::{
    Action, CallError, CallHints, CallRow, Capture, Controller, EventReader, Host, MineQuery,
    Resolver, ReturnLog, Step, StepKind, StepTargets, uses_salt_call,
};
pub use plan::{
    BatchedCommand, Change, Claim, Controls, Declaration, GuardDecision, Guards, Part, Plan, Retry,
    State, Test, Watch, replan,
};
pub use registry::{Reference, Registry};
pub use result::{Error, Stale, StateReturn};
