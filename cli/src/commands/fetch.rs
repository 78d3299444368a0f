//! `push fetch`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::Common;
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  push fetch 'web*' /var/log/nginx /etc/nginx/nginx.conf evidence"
)]
pub(crate) struct Fetch {
    /// A glob, a list or a compound expression
    target: String,
    /// Files or folders on the hosts
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
    /// Where to put them, as DIR/HOST/PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    common: Common,
}

impl Fetch {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        session::run(&self.common, terminal, || {
            let mut job = Job::new(Task::Fetch { paths: self.paths, folder: self.folder });
            job.target = self.target;
            Ok(job)
        })
    }
}
