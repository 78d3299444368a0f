//! What a reactor does by the clock: follow `master`, show itself in the store, and report.
//!
//! A fault of the store only skips a turn here. The dispatcher logs it.

use std::sync::Arc;
use std::time::Duration;

use push_executor::ReactorConfig;
use push_store::{Durability, Error, NewEvent, ReactorRecord};
use tokio::time::{Instant, sleep};

use crate::log::Level;
use crate::shared::Shared;
use crate::status;

const STATS_TAG: &str = "push/reactor/stats";
const EVERY: Duration = Duration::from_secs(1);
/// Others forget a reactor that they take for dead, and rules lapse unless they are renewed.
const ANNOUNCE_ANYWAY_EVERY: Duration = Duration::from_secs(30);
/// Most waits are over by then, and cost no write.
const SAVE_WAITS_AFTER: Duration = Duration::from_millis(200);

pub(crate) async fn join(shared: &Shared) -> Result<(), Error> {
    let (store, config) = (shared.store(), shared.config());
    let record = record(shared, &config);
    if record.tags.is_empty() {
        shared.log(
            Level::Warning,
            "master has no 'reactor:' rules, so no event has a reaction".into(),
        );
    }
    store.forget_dead_reactors().await?;
    for (_, other) in store.reactors().await?.iter().filter(|(_, other)| other.tags != record.tags)
    {
        let name = &other.name;
        shared.log(Level::Warning, format!(
            "the reactor {name} serves the same queue with other rules, and either may get any event"
        ));
    }
    shared.log(Level::Info, limits(&config));
    store.announce_reactor(record, config.worker_hwm).await
}

/// Gives the work, which never ends.
pub(crate) async fn start(shared: &Arc<Shared>) -> Result<impl Future, Error> {
    let refused = shared.store().refused_events().await?;
    Ok(async move {
        tokio::join!(
            follow_master(shared),
            stay_announced(shared),
            save_waits(shared),
            log_refusals(shared, refused),
            fire_stats(shared),
        )
    })
}

fn record(shared: &Shared, config: &ReactorConfig) -> ReactorRecord {
    ReactorRecord {
        name: shared.name.clone(),
        workers: config.worker_threads,
        tags: config.queue_rules().tags.clone(),
        trouble: shared.unreadable.cause(),
    }
}

fn limits(config: &ReactorConfig) -> String {
    let ReactorConfig { worker_threads, worker_hwm, max_depth, .. } = config;
    let unbounded = if *worker_hwm == 0 { " (no bound)" } else { "" };
    format!(
        "reactor_worker_threads: {worker_threads}, reactor_worker_hwm: {worker_hwm}{unbounded}, reactor_max_depth: {max_depth}"
    )
}

async fn follow_master(shared: &Arc<Shared>) {
    let mut told = shared.config();
    loop {
        sleep(EVERY).await;
        let reader = shared.clone();
        match tokio::task::spawn_blocking(move || reader.reload_config()).await {
            Ok(Ok(config)) if config != told => {
                shared.log(Level::Info, format!("master has changed; {}", limits(&config)));
                told = config;
            }
            Ok(Err(error)) => shared.note_unreadable(error),
            _ => {}
        }
    }
}

async fn stay_announced(shared: &Shared) {
    let mut config = shared.config.subscribe();
    let (mut announced, mut when) = (None, Instant::now());
    loop {
        let _ = tokio::time::timeout(EVERY, config.changed()).await;
        let config = shared.config();
        let current = (record(shared, &config), config.worker_hwm);
        if announced.as_ref() != Some(&current) || when.elapsed() > ANNOUNCE_ANYWAY_EVERY {
            let written = shared.store().announce_reactor(current.0.clone(), current.1).await;
            (announced, when) = (written.ok().map(|()| current), Instant::now());
        }
    }
}

async fn save_waits(shared: &Shared) {
    loop {
        shared.waits.changed().await;
        sleep(SAVE_WAITS_AFTER).await;
        let waits = shared.waits.take_unsaved();
        let reactions: Vec<_> = waits.iter().map(|(id, _)| *id).collect();
        if !waits.is_empty() && shared.store().note_waits(waits).await.is_err() {
            shared.waits.save_again(reactions);
        }
    }
}

/// By the store's count, since most senders are other processes.
async fn log_refusals(shared: &Shared, mut told: u64) {
    loop {
        sleep(EVERY).await;
        if let Ok(refused) = shared.store().refused_events().await
            && refused > told
        {
            let (limit, more) = (shared.config().worker_hwm, refused - told);
            shared.log(
                Level::Error,
                format!("the queue is full (reactor_worker_hwm: {limit}); events refused: {more}"),
            );
            told = refused;
        }
    }
}

async fn fire_stats(shared: &Shared) {
    let mut fired = Instant::now();
    let mut ticks = tokio::time::interval_at(fired + EVERY, EVERY);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    loop {
        let now = ticks.tick().await;
        if shared.config().stats_interval.is_none_or(|interval| now - fired < interval) {
            continue;
        }
        fired = now;
        let Ok(stats) = shared.store().queue_stats().await else { continue };
        let mut data = status::stats_to_map(&stats);
        data.set("reactor", &shared.name);
        let Ok(data) = serde_json::to_string(&data) else { continue };
        let mut event = NewEvent::new(STATS_TAG, data);
        event.durability = Durability::Kill;
        let _ = shared.store().publish(event).await;
    }
}
