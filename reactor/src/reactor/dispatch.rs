//! Keeps the workers supplied from the queue.
//!
//! Nothing here or in a worker retries a write. A worker that meets a fault of the store just ends;
//! its reaction is then found abandoned, as a dead reactor's would be, and is claimed again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use push_executor::{Fleet, ReactorConfig};
use push_store::{Claim, Ending, Notifier};
use tokio::task;
use tokio::task::{JoinError, JoinSet, spawn_blocking};
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::error::Error;
use crate::log::{FailureLog, Level};
use crate::shared::Shared;
use crate::worker::Worker;

/// Small, so that several reactors share a burst.
const CLAIMED_AT_ONCE: usize = 64;
const LOOK_FOR_ABANDONED_EVERY: Duration = Duration::from_secs(1);
/// How long a reactor that is told to stop waits for reactions that are about to end.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Dispatcher {
    shared: Arc<Shared>,
    notifier: Notifier,
    workers: JoinSet<()>,
    reactions: HashMap<task::Id, i64>,
    may_have_work: bool,
    outage: FailureLog,
}

impl Dispatcher {
    pub(crate) fn new(shared: Arc<Shared>, notifier: Notifier) -> Self {
        Self {
            shared,
            notifier,
            workers: JoinSet::new(),
            reactions: HashMap::new(),
            may_have_work: false,
            outage: FailureLog::new("the store answers again"),
        }
    }

    pub(crate) async fn serve(&mut self) {
        let mut ticks = interval(LOOK_FOR_ABANDONED_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let result = tokio::select! {
                biased;
                _ = ticks.tick() => self.recover().await,
                Some(ended) = self.workers.join_next_with_id() => {
                    self.collect(ended);
                    continue;
                }
                () = async {}, if self.can_claim() => self.claim().await,
                () = self.notifier.notified() => {
                    self.may_have_work = true;
                    continue;
                }
            };
            self.may_have_work &= result.is_ok();
            self.outage.note(&*self.shared.log, result);
        }
    }

    /// Tells how many reactions are still running.
    pub(crate) async fn wind_down(mut self) -> usize {
        let _ = timeout(GRACE, async { while self.workers.join_next().await.is_some() {} }).await;
        let left = self.workers.len();
        self.workers.detach_all();
        left
    }

    fn free_workers(&self) -> usize {
        (self.shared.config().worker_threads as usize).saturating_sub(self.workers.len())
    }

    fn can_claim(&self) -> bool {
        self.may_have_work && self.free_workers() > 0 && self.shared.unreadable.cause().is_none()
    }

    fn in_hand(&self) -> HashSet<i64> {
        self.reactions.values().copied().collect()
    }

    async fn recover(&mut self) -> Result<(), Error> {
        let orphans = self.shared.store().requeue_abandoned(&self.in_hand()).await?;
        if orphans > 0 {
            self.shared.log(
                Level::Info,
                format!("reactions to resume for a reactor that is gone: {orphans}"),
            );
        }
        if self.shared.unreadable.cause().is_some() {
            self.read_settings().await;
        }
        // A sender may have died between its commit and ringing the bell.
        self.may_have_work = true;
        Ok(())
    }

    async fn claim(&mut self) -> Result<(), Error> {
        let most = self.free_workers().min(CLAIMED_AT_ONCE);
        let mut claims = self.shared.store().claim_reactions(most).await?;
        self.may_have_work = claims.len() == most;
        // Another reactor may have taken this one for dead, and put back what it still works on.
        let in_hand = self.in_hand();
        claims.retain(|claim| !in_hand.contains(&claim.id));
        // Read after the claim, the settings have every edit that was made before the event.
        if !claims.is_empty()
            && let Some((fleet, config)) = self.read_settings().await
        {
            claims.into_iter().for_each(|claim| self.start(claim, &fleet, &config));
        }
        Ok(())
    }

    async fn read_settings(&self) -> Option<(Fleet, Arc<ReactorConfig>)> {
        let shared = self.shared.clone();
        let read = spawn_blocking(move || {
            let config = shared.reload_config()?;
            Ok::<_, push_executor::Error>((shared.fleet.reload()?, config))
        });
        self.shared.unreadable.note(&*self.shared.log, read.await.ok()?)
    }

    fn start(&mut self, claim: Claim, fleet: &Fleet, config: &Arc<ReactorConfig>) {
        let id = claim.id;
        let worker = Worker {
            shared: self.shared.clone(),
            fleet: fleet.clone(),
            config: config.clone(),
            claim,
        };
        self.reactions.insert(self.workers.spawn(worker.work()).id(), id);
    }

    fn collect(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        let task = ended.as_ref().map_or_else(JoinError::id, |(task, ())| *task);
        let Some(id) = self.reactions.remove(&task) else { return };
        self.shared.waits.remove(id);
        // Left abandoned, it would be tried for ever.
        if let Err(bug) = ended {
            let (store, ending) =
                (self.shared.store().clone(), Ending::Failed(format!("a bug in push: {bug}")));
            tokio::spawn(async move { store.end_reaction(id, ending).await });
        }
    }
}
