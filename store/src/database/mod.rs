//! SQLite and PostgreSQL: connecting, migrating, writing, and telling which controllers live.

pub(crate) mod folder;
pub(crate) mod lease;
pub(crate) mod schema;
pub(crate) mod writer;

use std::time::{Duration, SystemTime};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

use crate::config::{Config, Location};
use crate::error::Error;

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

pub(crate) fn url(location: &Location) -> Result<String, Error> {
    match location {
        Location::Folder(folder) => folder::url(folder),
        Location::Postgres(url) => Ok(url.expose().to_owned()),
    }
}

pub(crate) fn session_setup(config: &Config) -> String {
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
