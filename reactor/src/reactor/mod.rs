//! Serving the queue.

mod dispatch;
mod upkeep;

use std::sync::Arc;

use push_executor::{Fleet, ReactorConfig, Settings};
use push_store::Store;
use tokio::sync::watch;

use self::dispatch::Dispatcher;
use crate::error::Error;
use crate::http::Endpoint;
use crate::log::{FailureLog, Level, Log};
use crate::shared::{JobDefaults, Shared};
use crate::waits::Waits;

/// Runs the reactions in a store's queue. Any number may serve one store.
pub struct Reactor(Arc<Shared>);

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
            waits: Waits::default(),
            log,
            unreadable: FailureLog::new("the settings can be read again"),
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
        let mut dispatcher = Dispatcher::new(shared.clone(), shared.store().notifier().await?);
        let upkeep = upkeep::start(shared).await?;
        shared.log(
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
        shared.log(
            Level::Info,
            format!("stopped; reactions left for the next reactor to resume: {left}"),
        );
        Ok(())
    }
}
