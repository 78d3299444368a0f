//! `push apply`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job};

use crate::options::{Common, Rolling, Selection, StateRun};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push apply site.sls -t 'web*' --test
  push apply nginx.config --pillar '{port: 8080}'
  push apply --batch 1,25% --max-fail 0")]
pub(crate) struct Apply {
    #[command(flatten)]
    states: Selection,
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
            let mut job = Job::apply(&self.states.words)?;
            self.states.targeted.adjust(&mut job);
            self.state_run.adjust(&mut job);
            self.rolling.adjust(&mut job);
            Ok(job)
        })
    }
}
