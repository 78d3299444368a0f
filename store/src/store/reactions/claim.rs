//! Taking reactions off the queue, and putting them back.

use std::collections::HashSet;

use itertools::Itertools;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use super::{PlannedJob, ReactionOrigin, shown_tag};
use crate::database::now;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

/// A reaction that is now this controller's.
#[derive(Debug)]
#[non_exhaustive]
pub struct Claim {
    pub id: i64,
    pub tag: String,
    /// Without the secrets that its sender knew of.
    pub shown_tag: String,
    /// As [`StoredEvent::data`](crate::StoredEvent::data).
    pub data: String,
    /// That of its event.
    pub depth: u32,
    /// As much as is known before it is rendered: nothing, unless it is being retried.
    pub origin: ReactionOrigin,
    /// Set once it has been rendered. The job may have been started, or have ended.
    pub job: Option<PlannedJob>,
}

impl Store {
    /// Takes the oldest queued reactions. Reactors that ask at the same moment get different ones.
    pub async fn claim_reactions(&self, most: usize) -> Result<Vec<Claim>, Error> {
        // SQLite has one writer at a time.
        let locking = if self.is_postgres() { "FOR UPDATE SKIP LOCKED" } else { "" };
        let request = (self.controller().await?.to_owned(), most as i64, locking);
        let claimed =
            self.write(Durability::Kill, request, |(controller, most, locking), database| {
                Box::pin(claim(database, controller, *most, locking))
            });
        claimed.await
    }

    /// Puts back the running reactions that nobody works on: those of dead controllers, and those
    /// of this one that are not `in_hand`. Tells how many were the dead ones'.
    pub async fn requeue_abandoned(&self, in_hand: &HashSet<i64>) -> Result<u64, Error> {
        let own = self.controller().await?;
        let running =
            sqlx::query_as("SELECT controller, id FROM reactions WHERE state = 'running'");
        let running: Vec<(String, i64)> = self.read(running.fetch_all(self.pool())).await?;
        let mut orphans = 0;
        for (controller, mut ids) in running.into_iter().into_group_map() {
            if controller == own {
                ids.retain(|id| !in_hand.contains(id));
                self.requeue(controller, ids).await?;
            } else if !self.is_alive(&controller).await? {
                orphans += self.requeue(controller, ids).await?;
            }
        }
        Ok(orphans)
    }

    async fn requeue(&self, controller: String, ids: Vec<i64>) -> Result<u64, Error> {
        if ids.is_empty() {
            return Ok(0);
        }
        let written = self.write_and_ring(Durability::Kill, (controller, ids), |(controller, ids), database| {
            Box::pin(async move {
                let requeue = sqlx::query(AssertSqlSafe(format!(
                    "UPDATE reactions SET state = 'queued', since = $1, controller = NULL, remark = NULL
                     WHERE state = 'running' AND controller = $2 AND id IN ({})",
                    ids.iter().join(", ")
                )));
                Ok(requeue.bind(now()).bind(controller).execute(database).await?.rows_affected())
            })
        });
        written.await
    }
}

async fn claim(
    database: &mut AnyConnection,
    controller: &str,
    most: i64,
    locking: &str,
) -> Result<Vec<Claim>, Error> {
    let claim = sqlx::query(AssertSqlSafe(format!(
        "WITH oldest AS MATERIALIZED (
             SELECT id FROM reactions WHERE state = 'queued' ORDER BY event, id LIMIT $1 {locking}
         )
         UPDATE reactions SET state = 'running', since = $2, controller = $3
         WHERE id IN (SELECT id FROM oldest)
         RETURNING id, event, file, name, function, job, request,
             (SELECT tag FROM events WHERE events.id = event) AS tag,
             (SELECT shown FROM events WHERE events.id = event) AS shown,
             (SELECT data FROM events WHERE events.id = event) AS data,
             (SELECT depth FROM events WHERE events.id = event) AS depth"
    )));
    let rows = claim.bind(most).bind(now()).bind(controller).fetch_all(database).await?;
    let mut claims: Vec<_> = rows.iter().map(read_claim).try_collect()?;
    claims.sort_by_key(|(event, claim)| (*event, claim.id));
    Ok(claims.into_iter().map(|(_, claim)| claim).collect())
}

fn read_claim(row: &AnyRow) -> Result<(i64, Claim), sqlx::Error> {
    let (job, request): (Option<_>, Option<_>) = (row.try_get("job")?, row.try_get("request")?);
    let claim = Claim {
        id: row.try_get("id")?,
        tag: row.try_get("tag")?,
        shown_tag: shown_tag(row)?,
        data: row.try_get("data")?,
        depth: row.try_get::<i64, _>("depth")?.try_into().unwrap_or(u32::MAX),
        origin: ReactionOrigin::read(row)?,
        job: job.zip(request).map(|(id, request)| PlannedJob { id, request }),
    };
    Ok((row.try_get("event")?, claim))
}
