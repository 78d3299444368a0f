use itertools::Itertools;
use push_executor::{Jobs, ReactorConfig, Settings};
use push_store::{ReactionRecord, ReactionState, ReactorRecord, Store};

use crate::error::Error;
use crate::status::{Reaction, ReactorStatus, Status};

/// The reactions in a store, whether or not a reactor runs.
pub struct Queue {
    store: Store,
    /// That of the caller's `master`, if it named one.
    config: Option<ReactorConfig>,
}

impl From<&Jobs> for Queue {
    /// The queue in the same store.
    fn from(jobs: &Jobs) -> Self {
        Self { store: jobs.store().clone(), config: None }
    }
}

impl Queue {
    pub async fn open(settings: &Settings) -> Result<Self, Error> {
        let config = settings.config_dir.as_deref().map(|folder| ReactorConfig::load(Some(folder)));
        let config = config.transpose()?;
        Ok(Self { config, ..Self::from(&Jobs::open(settings).await?) })
    }

    pub async fn status(&self) -> Result<Status, Error> {
        let stats = self.store.queue_stats().await?;
        let states = [ReactionState::Queued, ReactionState::Running, ReactionState::Failed];
        let (reactors, reactions) = self.survey(&states).await?;
        let (failures, waiting) =
            reactions.into_iter().partition(|reaction| reaction.state == ReactionState::Failed);
        let config = self.config.clone().map_or_else(|| ReactorConfig::load(None), Ok)?;
        let stored = self.store.queue_rules().await?.filter(|_| self.config.is_none());
        Ok(Status {
            stats,
            worker_threads: reactors.first().map_or(config.worker_threads, |it| it.worker_threads),
            worker_hwm: stored.map_or(config.worker_hwm, |rules| rules.limit),
            reactors,
            waiting,
            failures,
        })
    }

    /// The reactions in these states, in the order of their events.
    pub async fn reactions(&self, states: &[ReactionState]) -> Result<Vec<Reaction>, Error> {
        let mut read = states.to_vec();
        // What a queued one waits for depends on these.
        read.push(ReactionState::Running);
        let (_, mut reactions) = self.survey(&read).await?;
        reactions.retain(|reaction| states.contains(&reaction.state));
        Ok(reactions)
    }

    /// Queues failed reactions again. Each is rendered afresh, and gets a new job.
    /// Gives those of `ids` that had failed.
    pub async fn retry(&self, ids: Vec<i64>) -> Result<Vec<i64>, Error> {
        Ok(self.store.retry_reactions(ids).await?)
    }

    /// Gives up on failed reactions. Gives those of `ids` that had failed.
    pub async fn dismiss(&self, ids: Vec<i64>) -> Result<Vec<i64>, Error> {
        Ok(self.store.dismiss_reactions(ids).await?)
    }

    async fn survey(
        &self,
        states: &[ReactionState],
    ) -> Result<(Vec<ReactorStatus>, Vec<Reaction>), Error> {
        let records = self.store.reactions(states).await?;
        let running = records.iter().filter(|record| record.state == ReactionState::Running);
        let running = running.filter_map(|record| record.controller.as_deref()).counts();
        let status = |(controller, reactor): (String, ReactorRecord)| ReactorStatus {
            name: reactor.name,
            worker_threads: reactor.workers,
            running: running.get(controller.as_str()).copied().unwrap_or(0),
            trouble: reactor.trouble,
        };
        let reactors = self.store.reactors().await?.into_iter().map(status).collect_vec();
        let hindrance = hindrance(&reactors);
        Ok((reactors, records.into_iter().map(|record| reaction(record, &hindrance)).collect()))
    }
}

/// What every queued reaction waits for.
fn hindrance(reactors: &[ReactorStatus]) -> String {
    let able = reactors.iter().filter(|reactor| reactor.trouble.is_none()).collect_vec();
    if able.is_empty() {
        return match reactors.iter().find_map(|reactor| reactor.trouble.as_ref()) {
            Some(trouble) => format!("settings that can be read: {trouble}"),
            None => "a reactor: none is running".into(),
        };
    }
    if able.iter().any(|reactor| reactor.running < reactor.worker_threads as usize) {
        return "its turn: the reactor is starting earlier ones".into();
    }
    let limits = able.iter().map(|reactor| reactor.worker_threads).join(" + ");
    format!("a free worker: all are busy (reactor_worker_threads: {limits})")
}

fn reaction(record: ReactionRecord, hindrance: &str) -> Reaction {
    let (waits_for, reason) = match record.state {
        ReactionState::Queued => (Some(hindrance.to_owned()), None),
        ReactionState::Running => (record.remark.or_else(|| Some("its job to start".into())), None),
        _ => (None, record.remark),
    };
    Reaction {
        id: record.id,
        state: record.state,
        age: record.since.elapsed().unwrap_or_default(),
        event: record.event,
        tag: record.tag,
        file: record.origin.file,
        name: record.origin.name,
        function: record.origin.function,
        job: record.job,
        waits_for,
        reason,
    }
}
