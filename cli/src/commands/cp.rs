//! `push cp`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Exit, Job, Task};

use crate::options::{Common, Rolling};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push cp 'web*' public /srv/www
  push cp '*' 'certs/{{ grains.id }}.pem' /etc/ssl/host.pem")]
pub(crate) struct Cp {
    /// A glob, a list or a compound expression
    target: String,
    /// A path on this machine, or a salt:// URL; it may use Jinja
    source: String,
    /// The path of the copy, or with a last slash the folder to put it in; it may use Jinja
    #[arg(value_name = "DEST")]
    destination: String,
    #[command(flatten)]
    rolling: Rolling,
    #[command(flatten)]
    common: Common,
}

impl Cp {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        session::run(&self.common, terminal, || {
            let mut job =
                Job::new(Task::Copy { source: self.source, destination: self.destination });
            job.target = self.target;
            self.rolling.adjust(&mut job);
            Ok(job)
        })
    }
}
