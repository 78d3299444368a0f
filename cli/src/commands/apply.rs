//! `push apply`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::{Common, Rolling, Selection, StateRun};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push apply site.sls -t 'web*' --test
  push apply nginx.config --pillar '{port: 8080}'
  push apply --batch 1,25% --max-fail 0
  push apply --plan change.plan")]
pub(crate) struct Apply {
    #[command(flatten)]
    states: Selection,
    /// Apply a plan that `push plan` has saved, to the hosts that are still as it found them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["words", "prune", "parallel", "roots", "pillar_roots"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    state_run: StateRun,
    #[command(flatten)]
    rolling: Rolling,
    #[command(flatten)]
    common: Common,
}

impl Apply {
    pub(super) fn run(mut self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        self.common.output.confirm = self.state_run.confirm;
        session::run(&self.common, terminal, || {
            let mut job = match self.plan {
                Some(file) => Job::new(Task::ApplyPlan(file)),
                None => Job::apply(&self.states.words)?,
            };
            self.states.targeted.adjust(&mut job);
            self.state_run.adjust(&mut job);
            self.rolling.adjust(&mut job);
            Ok(job)
        })
    }
}
