//! What the parts of a running reactor have in common.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Fleet, Jobs, ReactorConfig};
use push_store::Store;
use tokio::sync::watch;

use crate::log::{FailureLog, Level, Log};
use crate::waits::Waits;

/// Limits for every reaction's job.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct JobDefaults {
    /// For one host's whole job.
    pub timeout: Option<Duration>,
    /// For another run's lock on a host. By default there is no limit, since a burst of events
    /// for one host is reason to queue, not to fail.
    pub lock_wait: Option<Duration>,
}

pub(crate) struct Shared {
    /// Its machine and process.
    pub(crate) name: String,
    pub(crate) fleet: Fleet,
    pub(crate) jobs: Jobs,
    pub(crate) defaults: JobDefaults,
    pub(crate) config_dir: Option<PathBuf>,
    pub(crate) config: watch::Sender<Arc<ReactorConfig>>,
    pub(crate) waits: Waits,
    pub(crate) log: Arc<dyn Log>,
    /// While `master` or the roster cannot be read, reactions stay queued.
    pub(crate) unreadable: FailureLog,
}

impl Shared {
    pub(crate) fn store(&self) -> &Store {
        self.jobs.store()
    }

    pub(crate) fn config(&self) -> Arc<ReactorConfig> {
        self.config.borrow().clone()
    }

    pub(crate) fn log(&self, level: Level, message: String) {
        self.log.write(level, &message);
    }

    pub(crate) fn note_unreadable(&self, error: push_executor::Error) {
        self.unreadable.note(&*self.log, Err::<(), _>(error));
    }

    /// Reads `master` again, and puts it in force.
    pub(crate) fn reload_config(&self) -> Result<Arc<ReactorConfig>, push_executor::Error> {
        let config = Arc::new(ReactorConfig::load(self.config_dir.as_deref())?);
        self.config.send_if_modified(|old| std::mem::replace(old, config.clone()) != config);
        Ok(config)
    }
}
