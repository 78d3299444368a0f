//! The store, and all that is done with it.

mod controller;
pub(crate) mod events;
pub(crate) mod jobs;
pub(crate) mod reactions;

pub use controller::process_name;

use std::sync::Arc;

use futures::future::BoxFuture;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Executor};
use tokio::sync::OnceCell;

use self::controller::Controller;
use crate::config::{Config, Location};
use crate::database::writer::{Durability, Writer};
use crate::database::{connect, folder, schema, session_setup, url, within};
use crate::error::Error;

const READERS: u32 = 4;

/// An open store. Cheap to clone; all clones are one controller and share one writer.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    config: Config,
    readers: AnyPool,
    writer: Writer,
    pub(crate) controller: OnceCell<Controller>,
    pub(crate) stream: events::Stream,
}

impl Store {
    /// Creates the store if there is none, and migrates one of an older format.
    pub async fn open(config: Config) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let connection = within(config.timeout, async {
            if let Location::Folder(folder) = &config.location {
                folder::create(folder).await?;
            }
            let mut connection = connect(&config).await?;
            schema::bring_up_to_date(&mut connection, &config.location).await?;
            Ok::<_, Error>(connection)
        });
        let writer = Writer::start(connection.await?, config.clone());
        let setup = session_setup(&config);
        let readers = AnyPoolOptions::new()
            .max_connections(READERS)
            .acquire_timeout(config.timeout)
            .after_connect(move |connection, _| {
                let setup = AssertSqlSafe(setup.clone());
                Box::pin(async move { connection.execute(setup).await.map(drop) })
            })
            .connect_lazy(&url(&config.location)?)?;
        Ok(Self(Arc::new(Inner {
            config,
            readers,
            writer,
            controller: OnceCell::new(),
            stream: Default::default(),
        })))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.config().location, Location::Postgres(_))
    }

    /// For queries, which never wait for a writer. Run them through [`Self::read`].
    pub(crate) fn pool(&self) -> &AnyPool {
        &self.0.readers
    }

    pub(crate) async fn read<T>(
        &self,
        query: impl Future<Output = Result<T, sqlx::Error>>,
    ) -> Result<T, Error> {
        within(self.config().timeout, query).await
    }

    /// Queues a change at once, whether or not the result is awaited. Changes are made in order,
    /// each whole or not at all, and those that queue up meanwhile share a commit.
    ///
    /// `change` is run again after a rollback, so it must touch nothing but the database. An error
    /// costs the others in its transaction a second run: return an expected refusal as a value.
    pub fn write<D, T>(
        &self,
        durability: Durability,
        data: D,
        change: for<'a> fn(&'a D, &'a mut AnyConnection) -> BoxFuture<'a, Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> + Send + use<D, T>
    where
        D: Send + Sync + 'static,
        T: Send + 'static,
    {
        self.0.writer.queue(durability, data, change)
    }
}
