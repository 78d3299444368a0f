//! Deleting the jobs whose time is up.

use sqlx::AnyConnection;

use crate::database::now;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

/// Few enough that other writes hardly wait behind them.
const JOBS_AT_ONCE: i64 = 16;

/// The jobs that may go, with their controllers if they never ended. A reaction that is not done
/// would start its job a second time, or lose its reason.
const EXPIRED: &str = "
    SELECT id, CASE WHEN ended IS NULL THEN controller END FROM jobs
    WHERE expires < $1 AND id NOT IN (
        SELECT job FROM reactions WHERE job IS NOT NULL AND state IN ('queued', 'running', 'failed'))
    ORDER BY ended IS NULL LIMIT $2";

impl Store {
    /// The first few go with the next commit, even if the result is never awaited.
    pub fn prune_jobs(&self) -> impl Future<Output = Result<(), Error>> + use<> {
        let mut round = self.prune_some();
        let store = self.clone();
        async move {
            loop {
                let Round { mut deleted, unfinished } = round.await?;
                for controller in unfinished {
                    if !store.is_alive(&controller).await? {
                        deleted += store.give_up_expired(controller).await?;
                    }
                }
                if deleted == 0 {
                    return store.sweep_controllers().await;
                }
                round = store.prune_some();
            }
        }
    }

    fn prune_some(&self) -> impl Future<Output = Result<Round, Error>> + use<> {
        self.write(Durability::Kill, (), |(), database| Box::pin(prune(database)))
    }

    async fn give_up_expired(&self, controller: String) -> Result<u64, Error> {
        self.write(Durability::Kill, controller, |controller, database| {
            Box::pin(async move {
                let update = sqlx::query(
                    "UPDATE jobs SET controller = NULL
                     WHERE expires < $1 AND controller = $2 AND ended IS NULL",
                );
                Ok(update.bind(now()).bind(controller).execute(database).await?.rows_affected())
            })
        })
        .await
    }
}

#[derive(Default)]
struct Round {
    deleted: u64,
    /// The controllers of expired jobs that have not ended.
    unfinished: Vec<String>,
}

async fn prune(database: &mut AnyConnection) -> Result<Round, Error> {
    let expired = sqlx::query_as::<_, (String, Option<String>)>(EXPIRED);
    let mut round = Round::default();
    for (id, controller) in expired.bind(now()).bind(JOBS_AT_ONCE).fetch_all(&mut *database).await?
    {
        match controller {
            Some(controller) => round.unfinished.push(controller),
            None => {
                let delete = sqlx::query(
                    "DELETE FROM jobs WHERE id = $1 AND (ended IS NOT NULL OR controller IS NULL)",
                );
                round.deleted += delete.bind(id).execute(&mut *database).await?.rows_affected();
            }
        }
    }
    Ok(round)
}
