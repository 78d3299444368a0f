//! What becomes of a claimed reaction, and of a failed one.

use std::fmt;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::storable;
use crate::database::now;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

/// Where a reaction is written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReactionOrigin {
    pub file: Option<String>,
    /// Its ID in that file.
    pub name: Option<String>,
    pub function: Option<String>,
}

impl ReactionOrigin {
    pub(super) fn read(row: &AnyRow) -> Result<Self, sqlx::Error> {
        let (file, name) = (row.try_get("file")?, row.try_get("name")?);
        Ok(Self { file, name, function: row.try_get("function")? })
    }
}

impl fmt::Display for ReactionOrigin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.file) {
            (Some(name), Some(file)) => write!(out, "'{name}' of {file}"),
            (_, file) => out.write_str(file.as_deref().unwrap_or_default()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct PlannedJob {
    pub id: String,
    /// The job, in the reactor's stored form.
    pub request: String,
}

/// One of the reactions that an event has rendered to.
#[derive(Clone, Debug)]
pub struct ReactionPart {
    pub origin: ReactionOrigin,
    pub job: PlannedJob,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed(String),
    /// The event's files asked for nothing.
    Ignored,
}

impl Store {
    /// Stores what a claimed reaction has rendered to. It becomes the first part itself, and the
    /// others are queued. Tells whether the reaction was still ours.
    ///
    /// This is synced: were it undone after its job had started, the event would get a second one.
    pub async fn plan_reaction(&self, id: i64, parts: Vec<ReactionPart>) -> Result<bool, Error> {
        let has_others = parts.len() > 1;
        let plan = Plan { id, controller: self.controller().await?.to_owned(), parts };
        match has_others {
            true => {
                self.write_and_ring(Durability::PowerCut, plan, |plan, to| Box::pin(plan.write(to)))
                    .await
            }
            false => {
                self.write(Durability::PowerCut, plan, |plan, to| Box::pin(plan.write(to))).await
            }
        }
    }

    /// Tells whether the reaction was still ours.
    pub async fn end_reaction(&self, id: i64, ending: Ending) -> Result<bool, Error> {
        let change = (id, self.controller().await?.to_owned(), ending);
        let written = self.write(Durability::Kill, change, |(id, controller, ending), database| {
            Box::pin(async move {
                let (state, reason) = match ending {
                    Ending::Done => ("done", None),
                    Ending::Failed(why) => ("failed", Some(storable(why))),
                    Ending::Ignored => ("ignored", None),
                };
                let end = sqlx::query(
                    "UPDATE reactions SET state = $1, remark = $2, since = $3, request = NULL
                     WHERE id = $4 AND controller = $5 AND state = 'running'",
                );
                let end = end.bind(state).bind(reason).bind(now()).bind(id).bind(controller);
                Ok(end.execute(database).await?.rows_affected() > 0)
            })
        });
        written.await
    }

    /// Notes what running reactions wait for.
    pub async fn note_waits(&self, waits: Vec<(i64, String)>) -> Result<(), Error> {
        let change = (self.controller().await?.to_owned(), waits);
        let written = self.write(Durability::Kill, change, |(controller, waits), database| {
            Box::pin(async move {
                for (id, what) in waits {
                    let note = sqlx::query(
                        "UPDATE reactions SET remark = $1
                         WHERE id = $2 AND controller = $3 AND state = 'running'",
                    );
                    note.bind(storable(what))
                        .bind(id)
                        .bind(controller)
                        .execute(&mut *database)
                        .await?;
                }
                Ok(())
            })
        });
        written.await
    }

    /// Queues failed reactions again, to be rendered afresh. Gives those of `ids` that had failed.
    pub async fn retry_reactions(&self, ids: Vec<i64>) -> Result<Vec<i64>, Error> {
        self.change_failed(
            "UPDATE reactions SET state = 'queued', since = $1, controller = NULL, job = NULL, remark = NULL
             WHERE id = $2 AND state = 'failed'",
            ids,
        )
        .await
    }

    /// Gives up on failed reactions, so that they can be pruned. Gives those of `ids` that had failed.
    pub async fn dismiss_reactions(&self, ids: Vec<i64>) -> Result<Vec<i64>, Error> {
        let dismiss = "UPDATE reactions SET state = 'dismissed', since = $1 WHERE id = $2 AND state = 'failed'";
        self.change_failed(dismiss, ids).await
    }

    /// A failed reaction is done after all, by another job.
    pub async fn resolve_reaction(&self, id: i64, job: String) -> Result<(), Error> {
        let written = self.write(Durability::Kill, (id, job), |(id, job), database| {
            Box::pin(async move {
                let mend = sqlx::query(
                    "UPDATE reactions SET state = 'done', since = $1, job = $2, remark = NULL
                     WHERE id = $3 AND state = 'failed'",
                );
                mend.bind(now()).bind(job).bind(id).execute(database).await?;
                Ok(())
            })
        });
        written.await
    }

    async fn change_failed(&self, update: &'static str, ids: Vec<i64>) -> Result<Vec<i64>, Error> {
        let written =
            self.write_and_ring(Durability::PowerCut, (update, ids), |(update, ids), database| {
                Box::pin(async move {
                    let mut changed = Vec::new();
                    for id in ids {
                        let update = sqlx::query(*update).bind(now()).bind(id);
                        if update.execute(&mut *database).await?.rows_affected() > 0 {
                            changed.push(*id);
                        }
                    }
                    Ok(changed)
                })
            });
        written.await
    }
}

struct Plan {
    id: i64,
    controller: String,
    parts: Vec<ReactionPart>,
}

const FIRST_PART: &str = "
    UPDATE reactions SET since = $1, file = $2, name = $3, function = $4, job = $5, request = $6
    WHERE id = $7 AND controller = $8 AND state = 'running' AND job IS NULL";

const FURTHER_PART: &str = "
    INSERT INTO reactions (since, file, name, function, job, request, event, state)
    SELECT $1, $2, $3, $4, $5, $6, event, 'queued' FROM reactions WHERE id = $7 AND controller = $8";

impl Plan {
    async fn write(&self, database: &mut AnyConnection) -> Result<bool, Error> {
        for (index, ReactionPart { origin, job }) in self.parts.iter().enumerate() {
            let write = sqlx::query(if index == 0 { FIRST_PART } else { FURTHER_PART })
                .bind(now())
                .bind(origin.file.as_deref().map(storable))
                .bind(origin.name.as_deref().map(storable))
                .bind(origin.function.as_deref().map(storable))
                .bind(&job.id)
                .bind(&job.request)
                .bind(self.id)
                .bind(&self.controller);
            if write.execute(&mut *database).await?.rows_affected() == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
