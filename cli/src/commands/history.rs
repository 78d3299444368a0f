//! `push history`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::Common;
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push history web1
  push history 'web*' /etc/nginx/nginx.conf
  push history '*' deploy --out json")]
pub(crate) struct History {
    /// A glob, a list or a compound expression
    target: String,
    /// A path, or the name of a user, a group, a package, a service or a state [default: all]
    resource: Option<String>,
    /// Only the newest N runs
    #[arg(long, value_name = "N", default_value = "20")]
    limit: NonZeroUsize,
    #[command(flatten)]
    common: Common,
}

impl History {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        session::run(&self.common, terminal, || {
            let count = self.limit.get().min(u16::MAX.into());
            let mut job = Job::new(Task::History { resource: self.resource, count });
            job.target = self.target;
            Ok(job)
        })
    }
}
