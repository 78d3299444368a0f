//! `push run`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::{Common, Rolling};
use crate::output::CommandLines;
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push run 'web*' 'df -h /'
  push run -H 'deploy@web[1-3]' '*' 'systemctl reload nginx' --sudo --batch 1")]
pub(crate) struct Run {
    /// A glob, a list or a compound expression
    target: String,
    /// The command, quoted as one argument
    command: String,
    #[command(flatten)]
    lines: CommandLines,
    #[command(flatten)]
    rolling: Rolling,
    #[command(flatten)]
    common: Common,
}

impl Run {
    pub(super) fn run(mut self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        self.common.output.command = self.lines.clone();
        session::run(&self.common, terminal, || {
            let mut job = Job::new(Task::Run(self.command));
            job.target = self.target;
            (job.follow_output, job.output_dir) = (self.lines.stream, self.lines.out_dir);
            self.rolling.adjust(&mut job);
            Ok(job)
        })
    }
}
