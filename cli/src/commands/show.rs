//! `push show`.

use std::sync::Arc;

use clap::Args;
use push_executor::Exit;

use crate::options::{Common, Selection};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push show site.sls -t web1
  push show --out json")]
pub(crate) struct Show {
    #[command(flatten)]
    states: Selection,
    /// Compile as for a dry run: templates see opts.test as true
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    common: Common,
}

impl Show {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        session::run(&self.common, terminal, || {
            let mut job = self.states.to_show()?;
            job.test |= self.test;
            Ok(job)
        })
    }
}
