//! Taking a job's hosts through its task.

mod context;
mod dispatcher;
mod host_run;
mod output_files;
mod pillar_secrets;
mod planning;
mod sink;
mod states;
mod stub_host;
mod targeting;
mod tasks;
mod waits;

pub(crate) use context::{JobContext, StepScope, holder};
pub(crate) use dispatcher::{dispatch, resolve_targets};
pub(crate) use pillar_secrets::learn_remaining;
pub(crate) use stub_host::StubHost;
pub(crate) use targeting::is_targeted;
