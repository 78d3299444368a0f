//! `push orchestrate`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job};

use crate::options::{Common, StateRun};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push orchestrate deploy.sls --pillar '{version: 2}'
  push orchestrate orch.deploy -c /etc/salt --test")]
pub(crate) struct Orchestrate {
    /// A path (deploy.sls) or a name (orch.deploy), or one of Salt's keywords, such as test=True
    #[arg(value_name = "SLS", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    state_run: StateRun,
    #[command(flatten)]
    common: Common,
}

impl Orchestrate {
    pub(super) fn run(mut self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        self.common.output.confirm = self.state_run.confirm;
        session::run(&self.common, terminal, || {
            let mut job = Job::orchestrate(&self.words)?;
            self.state_run.adjust(&mut job);
            Ok(job)
        })
    }
}
