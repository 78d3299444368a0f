//! `push hosts`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::{Common, Targeted};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push hosts
  push hosts 'web* and G@os_family:Debian'")]
pub(crate) struct Hosts {
    /// A glob, a list or a compound expression [default: every host]
    #[arg(value_name = "TARGET", conflicts_with = "target")]
    expression: Option<String>,
    #[command(flatten)]
    targeted: Targeted,
    #[command(flatten)]
    common: Common,
}

impl Hosts {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        session::run(&self.common, terminal, || {
            let mut job = Job::new(Task::List);
            job.target = self.expression.or(self.targeted.target).unwrap_or(job.target);
            Ok(job)
        })
    }
}
