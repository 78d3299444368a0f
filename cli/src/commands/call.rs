//! `push call`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job};

use crate::options::{Common, Rolling, StateRun};
use crate::output::JobDescription;
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push call '*' grains.get os_family
  push call 'web*' state.single pkg.installed name=nginx test=True")]
pub(crate) struct Call {
    /// A glob, a list or a compound expression
    target: String,
    /// Such as test.ping or state.apply
    function: String,
    /// Each is read as YAML; KEY=VALUE is a keyword argument
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    words: Vec<String>,
    #[command(flatten)]
    state_run: StateRun,
    #[command(flatten)]
    rolling: Rolling,
    #[command(flatten)]
    common: Common,
}

impl Call {
    pub(super) fn run(mut self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        self.common.output.confirm = self.state_run.confirm;
        session::run(&self.common, terminal, || {
            let mut job = Job::call(&self.function, &self.words)?;
            job.target = self.target;
            self.state_run.adjust(&mut job);
            self.rolling.adjust(&mut job);
            JobDescription::mark_as_call(&mut job);
            Ok(job)
        })
    }
}
