//! `push reactor run`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Job, Settings, Task};
use push_reactor::{JobDefaults, Reactor};

use super::log::StderrLog;
use crate::options::{Limits, Login, Sources, StoreOptions};
use crate::session::signals::Signals;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[group(skip)]
#[command(
    mut_arg("config_dir", |option| option.required(true)),
    mut_arg("lock_wait", |option| option.help("For another run's lock on a host, or the package manager's [default: none]")),
    mut_arg("pillar", |option| option.hide(true)),
    mut_arg("shard", |option| option.hide(true)),
    mut_arg("show_secrets", |option| option.hide(true))
)]
pub(crate) struct Options {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    store: StoreOptions,
}

impl Options {
    pub(super) async fn serve(self, terminal: &Arc<Terminal>) -> Result<(), Failure> {
        let log = StderrLog::start(terminal.clone())?;
        let served = self.serve_until_stopped(&log).await;
        log.flush().await;
        served
    }

    fn settings(&self) -> Result<Settings, Failure> {
        if let Some(option) = self.sources.for_one_run() {
            return Err(format!("a reactor has no use for {option}").into());
        }
        let mut settings = self.sources.settings(&Job::new(Task::List));
        self.login.adjust(&mut settings);
        self.limits.adjust(&mut settings);
        settings.store.clone_from(&self.store.store);
        Ok(settings)
    }

    async fn serve_until_stopped(self, log: &Arc<StderrLog>) -> Result<(), Failure> {
        let mut settings = self.settings()?;
        settings.operator = Some(log.clone());
        let mut defaults = JobDefaults::default();
        (defaults.timeout, defaults.lock_wait) = (self.limits.timeout, self.limits.lock_wait);
        let reactor = Reactor::open(&settings, defaults, log.clone()).await?;
        let mut signals = Signals::new()?;
        let stop = async {
            signals.next().await;
        };
        Ok(reactor.run(stop).await?)
    }
}
