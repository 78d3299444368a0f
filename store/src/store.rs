use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor};
use tokio::sync::OnceCell;

use crate::controller::Controller;
use crate::writer::Writer;
use crate::{Config, Durability, Error, Location, folder, schema};

const READERS: u32 = 4;

/// An open store. Cheap to clone; all clones are one controller and share one writer.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    config: Config,
    readers: AnyPool,
    writer: Writer,
    pub(crate) controller: OnceCell<Controller>,
    pub(crate) stream: crate::events::Stream,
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
        Ok(Self(Arc::new(Parts {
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

/// The time as the store keeps it: milliseconds since 1970.
pub fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}

pub(crate) async fn within<T, E: Into<Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    tokio::time::timeout(limit, work).await.map_err(|_| Error::TimedOut(limit))?.map_err(E::into)
}

pub(crate) async fn connect(config: &Config) -> Result<AnyConnection, Error> {
    let mut connection = AnyConnection::connect(&url(&config.location)?).await?;
    connection.execute(AssertSqlSafe(session_setup(config))).await?;
    Ok(connection)
}

fn url(location: &Location) -> Result<String, Error> {
    match location {
        Location::Folder(folder) => folder::url(folder),
        Location::Postgres(url) => Ok(url.expose().to_owned()),
    }
}

fn session_setup(config: &Config) -> String {
    let milliseconds = |limit: Duration| limit.as_millis().min(i32::MAX as u128);
    match config.location {
        Location::Folder(_) => format!(
            "PRAGMA busy_timeout = {}; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {}",
            milliseconds(config.timeout),
            8 << 20,
        ),
        // A controller that hangs in a transaction must not keep its rows from its successor.
        Location::Postgres(_) => {
            format!("SET idle_in_transaction_session_timeout = {}", milliseconds(config.lease))
        }
    }
}
