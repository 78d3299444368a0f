use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Fleet, Jobs, ReactorConfig, Settings};
use push_store::Store;
use tokio::sync::watch;

use crate::dispatch::Dispatcher;
use crate::http::Endpoint;
use crate::log::Trouble;
use crate::waits::Board;
use crate::{Error, Level, Log, upkeep};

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

/// Runs the reactions in a store's queue. Any number may serve one store.
pub struct Reactor(Arc<Shared>);

pub(crate) struct Shared {
    /// Its machine and process.
    pub(crate) name: String,
    pub(crate) fleet: Fleet,
    pub(crate) jobs: Jobs,
    pub(crate) defaults: JobDefaults,
    pub(crate) config_dir: Option<PathBuf>,
    pub(crate) config: watch::Sender<Arc<ReactorConfig>>,
    pub(crate) board: Board,
    pub(crate) log: Arc<dyn Log>,
    /// While `master` or the roster cannot be read, reactions stay queued.
    pub(crate) unreadable: Trouble,
}

impl Reactor {
    /// Reads `master` and the roster, and opens the store. From here on, the events that its rules
    /// match are queued.
    pub async fn open(
        settings: &Settings,
        defaults: JobDefaults,
        log: Arc<dyn Log>,
    ) -> Result<Self, Error> {
        let config = ReactorConfig::load(settings.config_dir.as_deref())?;
        let mut settings = settings.clone();
        // What reactions wait for goes into the store.
        settings.show_secrets = false;
        let fleet = Fleet::open(&settings)?;
        let shared = Shared {
            name: push_store::process_name(),
            jobs: fleet.jobs().await?,
            fleet,
            defaults,
            config_dir: settings.config_dir.clone(),
            config: watch::Sender::new(Arc::new(config)),
            board: Board::default(),
            log,
            unreadable: Trouble::new("the settings can be read again"),
        };
        upkeep::join(&shared).await?;
        Ok(Self(Arc::new(shared)))
    }

    #[doc(hidden)]
    pub fn store(&self) -> &Store {
        self.0.store()
    }

    /// The settings in force. They follow `master` within a second.
    pub fn config(&self) -> watch::Receiver<Arc<ReactorConfig>> {
        self.0.config.subscribe()
    }

    /// Serves the queue and `push_http` until `stop` completes, and outlasts any failure of the store.
    ///
    /// It stops no job. End the process when this returns, without dropping the runtime: the next
    /// reactor then resumes what is still running.
    pub async fn run(&self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let shared = &self.0;
        let endpoint = Endpoint::bind(shared).map_err(|it| Error::Endpoint(it.to_string()))?;
        let mut dispatcher = Dispatcher::new(shared.clone(), shared.store().bell().await?);
        let upkeep = upkeep::start(shared).await?;
        shared.say(
            Level::Info,
            format!("reactor {} is running, on {}", shared.name, shared.store().config().location),
        );
        let requests = async {
            if let Some(endpoint) = &endpoint {
                endpoint.serve().await
            }
        };
        tokio::select! {
            biased;
            () = stop => {}
            _ = async { tokio::join!(dispatcher.serve(), upkeep, requests) } => {}
        }
        if let Some(endpoint) = endpoint {
            endpoint.close().await;
        }
        let left = dispatcher.wind_down().await;
        shared.say(
            Level::Info,
            format!("stopped; reactions left for the next reactor to resume: {left}"),
        );
        Ok(())
    }
}

impl Shared {
    pub(crate) fn store(&self) -> &Store {
        self.jobs.store()
    }

    pub(crate) fn config(&self) -> Arc<ReactorConfig> {
        self.config.borrow().clone()
    }

    pub(crate) fn say(&self, level: Level, message: String) {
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
