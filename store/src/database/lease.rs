//! How a controller shows PostgreSQL that it lives.
//!
//! It holds an advisory lock, which the server releases at once when the process is killed, and
//! renews a lease, which runs out when its machine hangs or is cut off.

use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::within;
use crate::config::{Config, PostgresUrl};
use crate::error::Error;

/// A restart of the server releases every lock, so only the lease speaks for a controller that has
/// not been heard from since. The server's clock is the only one used.
pub(crate) const IS_ALIVE: &str = "
    SELECT count(*) FROM controllers
    WHERE id = $1 AND expires > extract(epoch FROM clock_timestamp()) * 1000
      AND (renewed < extract(epoch FROM pg_postmaster_start_time()) * 1000
           OR hashtextextended(id, 0) IN (SELECT (classid::bigint << 32) | objid::bigint
                                          FROM pg_locks WHERE locktype = 'advisory'))";

const RENEW: &str = "
    INSERT INTO controllers (id, renewed, expires)
    SELECT $1, now, now + $2 FROM (SELECT extract(epoch FROM now()) * 1000 AS now) AS clock
    ON CONFLICT (id) DO UPDATE SET renewed = excluded.renewed, expires = excluded.expires";

pub(crate) struct Lease(JoinHandle<()>);

impl Lease {
    pub(crate) async fn take(url: &PostgresUrl, config: &Config, id: &str) -> Result<Self, Error> {
        let keeper = Keeper { url: url.clone(), term: config.lease, id: id.to_owned() };
        let session = within(config.timeout, keeper.join()).await?;
        Ok(Self(tokio::spawn(keeper.keep(session))))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Keeper {
    url: PostgresUrl,
    term: Duration,
    id: String,
}

impl Keeper {
    /// The session is a listener because only a listener notices at once that it was cut off.
    async fn join(&self) -> Result<PgListener, Error> {
        let pool = PgPoolOptions::new().max_connections(1).connect(self.url.expose()).await?;
        let mut session = PgListener::connect_with(&pool).await?;
        session.eager_reconnect(false);
        // Shared, since the server may not yet have noticed the end of the session before.
        let lock = sqlx::query("SELECT pg_advisory_lock_shared(hashtextextended($1, 0))");
        lock.bind(&self.id).execute(&mut session).await?;
        self.renew(&mut session).await?;
        Ok(session)
    }

    async fn renew(&self, session: &mut PgListener) -> Result<(), Error> {
        let term = i64::try_from(self.term.as_millis()).unwrap_or(i64::MAX);
        sqlx::query(RENEW).bind(&self.id).bind(term).execute(session).await?;
        Ok(())
    }

    async fn keep(self, mut session: PgListener) {
        let pace = self.term / 3;
        loop {
            while timeout(pace, session.try_recv()).await.is_err()
                && within(pace, self.renew(&mut session)).await.is_ok()
            {}
            session = loop {
                match within(self.term, self.join()).await {
                    Ok(session) => break session,
                    Err(_) => sleep(pace / 10).await,
                }
            };
        }
    }
}
