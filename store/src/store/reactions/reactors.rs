//! The reactors that serve the queue.

use serde_json::Value;

use super::storable;
use crate::config::EventRetention;
use crate::database::now;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;
use crate::store::events::QueueRules;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReactorRecord {
    /// Its machine and process.
    pub name: String,
    /// How many reactions it runs at once.
    pub workers: u32,
    /// The globs of its rules.
    pub tags: Vec<String>,
    /// Why it starts no reaction at present.
    pub trouble: Option<String>,
}

impl Store {
    /// Presents this controller as a reactor. Senders follow its rules, also after it has stopped.
    pub async fn announce_reactor(&self, reactor: ReactorRecord, limit: u32) -> Result<(), Error> {
        let change = (self.controller().await?.to_owned(), reactor, i64::from(limit));
        let written =
            self.write(Durability::Kill, change, |(controller, reactor, limit), database| {
                Box::pin(async move {
                    let tags = Value::from(reactor.tags.clone()).to_string();
                    let rules = sqlx::query(
                    "INSERT INTO queue_rules (id, tags, queue_limit, renewed) VALUES (1, $1, $2, $3)
                     ON CONFLICT (id) DO UPDATE SET tags = $1, queue_limit = $2, renewed = $3",
                );
                    rules.bind(&tags).bind(limit).bind(now()).execute(&mut *database).await?;
                    let presence = sqlx::query(
                        "INSERT INTO reactors (controller, name, workers, tags, trouble)
                     VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (controller) DO UPDATE SET workers = $3, tags = $4, trouble = $5",
                    );
                    let presence = presence.bind(controller).bind(&reactor.name);
                    let presence = presence.bind(i64::from(reactor.workers)).bind(&tags);
                    presence
                        .bind(reactor.trouble.as_deref().map(storable))
                        .execute(database)
                        .await?;
                    Ok(())
                })
            });
        written.await
    }

    /// The live reactors, each with its id as a controller.
    pub async fn reactors(&self) -> Result<Vec<(String, ReactorRecord)>, Error> {
        Ok(self.live_and_dead_reactors().await?.0)
    }

    /// One that was only cut off presents itself again.
    pub async fn forget_dead_reactors(&self) -> Result<(), Error> {
        let dead = self.live_and_dead_reactors().await?.1;
        let written = self.write(Durability::Kill, dead, |dead, database| {
            Box::pin(async move {
                for controller in dead {
                    let forget = sqlx::query("DELETE FROM reactors WHERE controller = $1");
                    forget.bind(controller).execute(&mut *database).await?;
                }
                Ok(())
            })
        });
        written.await
    }

    /// The rules that a reactor last left.
    pub async fn queue_rules(&self) -> Result<Option<QueueRules>, Error> {
        let keep = self.config().events;
        let rules = async { stored_rules(&mut *self.pool().acquire().await?, &keep).await };
        self.read(rules).await
    }

    async fn live_and_dead_reactors(
        &self,
    ) -> Result<(Vec<(String, ReactorRecord)>, Vec<String>), Error> {
        let rows = sqlx::query_as(
            "SELECT controller, name, workers, tags, trouble FROM reactors ORDER BY name",
        );
        let rows: Vec<(String, String, i64, String, Option<String>)> =
            self.read(rows.fetch_all(self.pool())).await?;
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        for (controller, name, workers, tags, trouble) in rows {
            if self.is_alive(&controller).await? {
                let workers = workers.try_into().unwrap_or(u32::MAX);
                let tags = serde_json::from_str(&tags).unwrap_or_default();
                live.push((controller, ReactorRecord { name, workers, tags, trouble }));
            } else {
                dead.push(controller);
            }
        }
        Ok((live, dead))
    }
}

/// Those of a reactor that has stayed away for long are no reason to go on queueing.
pub(crate) async fn stored_rules(
    database: &mut sqlx::AnyConnection,
    keep: &EventRetention,
) -> Result<Option<QueueRules>, sqlx::Error> {
    let rules = sqlx::query_as("SELECT tags, queue_limit FROM queue_rules WHERE renewed > $1");
    let rules = rules.bind(now() - keep.milliseconds());
    let rules: Option<(String, i64)> = rules.fetch_optional(database).await?;
    Ok(rules.and_then(|(tags, limit)| {
        Some(QueueRules::new(serde_json::from_str(&tags).ok()?, limit.try_into().ok()?))
    }))
}
