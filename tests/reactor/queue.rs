//! The store's queue on its own: the races and the limits that are hard to reach through the binary.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use push_store::{
    Config, Ending, NewEvent, PlannedJob, PublishError, QueueRules, ReactionOrigin, ReactionPart,
    ReactionState, Store,
};

use crate::on_both_stores;
use crate::support::Sandbox;

on_both_stores!(
    racing_senders_share_the_bound_and_the_keys,
    a_dead_reactors_work_comes_back_with_its_job,
    pruning_spares_the_queue_and_keeps_the_counts,
);

fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Runtime::new().unwrap().block_on(test);
}

async fn open(sandbox: &Sandbox) -> Store {
    Store::open(Config::new(sandbox.store())).await.unwrap()
}

/// Only tags below `work/` are queued.
fn event(tag: &str, limit: u32) -> NewEvent {
    let mut event = NewEvent::new(tag, r#"{"text": "\u0000"}"#.into());
    event.rules = Some(Arc::new(QueueRules::new(vec!["work/*".into()], limit)));
    event
}

fn racing_senders_share_the_bound_and_the_keys(sandbox: &Sandbox) {
    block_on(async {
        let stores = join_all((0..4).map(|_| open(sandbox))).await;
        let mut follower = stores[0].follow(0);
        let send = |store: &Store, number: usize| {
            let mut event = event("work/a", 250);
            event.key = Some(number.to_string());
            store.publish(event)
        };
        let sends = (0..300).flat_map(|number| stores.iter().map(move |store| send(store, number)));
        let receipts = join_all(sends).await;
        let is_full = |receipt: &&_| matches!(receipt, Err(PublishError::Full { limit: 250 }));
        assert_eq!(receipts.iter().filter(is_full).count(), 4 * 50);

        let stats = stores[0].queue_stats().await.unwrap();
        assert_eq!([stats.queued, stats.merged, stats.refused], [250, 3 * 250, 4 * 50]);
        assert!(!stores[1].publish(event("other", 250)).await.unwrap().queued);
        let mut ids = Vec::new();
        while ids.len() < 251 {
            ids.extend(follower.next().await.unwrap().iter().map(|event| event.id));
        }
        assert_eq!(ids, Vec::from_iter(1..=251));

        let claims = try_join_all(stores.iter().map(|store| store.claim_reactions(70))).await;
        let claimed: Vec<_> = claims.unwrap().iter().flatten().map(|claim| claim.id).collect();
        assert_eq!((claimed.len(), HashSet::<_>::from_iter(claimed).len()), (250, 250));
    });
}

fn a_dead_reactors_work_comes_back_with_its_job(sandbox: &Sandbox) {
    block_on(async {
        let (first, second) = (open(sandbox).await, open(sandbox).await);
        first.publish(event("work/a", 0)).await.unwrap();
        let id = first.claim_reactions(9).await.unwrap()[0].id;
        let part = |job: &str| ReactionPart {
            origin: ReactionOrigin::default(),
            job: PlannedJob { id: job.into(), request: "{}".into() },
        };
        let parts = vec![part("one"), part("two")];
        assert!(first.plan_reaction(id, parts.clone()).await.unwrap());
        assert!(!first.plan_reaction(id, parts).await.unwrap());
        assert!(!second.end_reaction(id, Ending::Done).await.unwrap());
        assert_eq!(second.requeue_abandoned(&HashSet::new()).await.unwrap(), 0);

        drop(first);
        while second.requeue_abandoned(&HashSet::new()).await.unwrap() == 0 {}
        let claims = second.claim_reactions(9).await.unwrap();
        let jobs: Vec<_> = claims.iter().map(|claim| &claim.job.as_ref().unwrap().id).collect();
        assert_eq!(jobs, ["one", "two"]);
        assert_eq!(second.reactions(&[ReactionState::Running]).await.unwrap().len(), 2);
    });
}

fn pruning_spares_the_queue_and_keeps_the_counts(sandbox: &Sandbox) {
    block_on(async {
        let mut config = Config::new(sandbox.store());
        config.events.count = 10;
        let store = Store::open(config).await.unwrap();
        let mut keyed = event("work/a", 0);
        keyed.key = Some("once".into());
        store.publish(keyed.clone()).await.unwrap();
        try_join_all((0..2).map(|_| store.publish(event("work/a", 0)))).await.unwrap();
        let claims = store.claim_reactions(2).await.unwrap();
        store.end_reaction(claims[0].id, Ending::Done).await.unwrap();
        store.end_reaction(claims[1].id, Ending::Failed("no".into())).await.unwrap();
        try_join_all((0..97).map(|_| store.publish(event("other", 0)))).await.unwrap();

        let kept = store.follow(0).next().await.unwrap();
        let ids: Vec<_> = kept.iter().map(|event| event.id).collect();
        assert_eq!(ids, Vec::from_iter((2..=3).chain(91..=100)));
        let stats = store.queue_stats().await.unwrap();
        assert_eq!([stats.accepted, stats.done, stats.failed, stats.queued], [3, 1, 1, 1]);
        assert!(store.publish(keyed).await.unwrap().merged);
    });
}
