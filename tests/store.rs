//! The store's own promises, on SQLite and on PostgreSQL.

use futures::future::{join_all, try_join_all};
use push_store::{Config, Durability, Error, Store};

use crate::on_both_stores;
use crate::support::{Sandbox, wait_until};

on_both_stores!(
    many_can_create_it_at_once,
    a_newer_format_is_refused,
    a_failed_change_spares_those_in_its_transaction,
    a_controller_lives_until_its_store_is_dropped,
);

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Runtime::new().unwrap()
}

async fn open(sandbox: &Sandbox) -> Result<Store, Error> {
    Store::open(Config::new(sandbox.store())).await
}

fn execute(store: &Store, sql: &'static str) -> impl Future<Output = Result<u64, Error>> + use<> {
    store.write(Durability::PowerCut, sql, |sql, database| {
        Box::pin(async { Ok(sqlx::query(*sql).execute(database).await?.rows_affected()) })
    })
}

fn many_can_create_it_at_once(sandbox: &Sandbox) {
    runtime().block_on(async {
        let stores = try_join_all((0..16).map(|_| open(sandbox))).await.unwrap();
        let touch = |store| execute(store, "UPDATE push_format SET version = version");
        assert_eq!(try_join_all(stores.iter().map(touch)).await.unwrap(), [1; 16]);
    });
}

fn a_newer_format_is_refused(sandbox: &Sandbox) {
    runtime().block_on(async {
        execute(&open(sandbox).await.unwrap(), "UPDATE push_format SET version = 99")
            .await
            .unwrap();
        assert!(matches!(open(sandbox).await, Err(Error::NewerFormat { found: 99, .. })));
    });
}

fn a_failed_change_spares_those_in_its_transaction(sandbox: &Sandbox) {
    runtime().block_on(async {
        let store = open(sandbox).await.unwrap();
        let changes = [
            "CREATE TABLE numbers (n BIGINT PRIMARY KEY)",
            "INSERT INTO numbers VALUES (1)",
            "INSERT INTO numbers VALUES (2), (1)",
            "INSERT INTO numbers VALUES (3)",
            "DELETE FROM numbers",
        ];
        let results = join_all(changes.map(|sql| execute(&store, sql))).await;
        let counts: Vec<_> = results.into_iter().skip(1).map(Result::ok).collect();
        assert_eq!(counts, [Some(1), None, Some(1), Some(2)]);
    });
}

fn a_controller_lives_until_its_store_is_dropped(sandbox: &Sandbox) {
    let runtime = runtime();
    let [first, second] = [(); 2].map(|()| runtime.block_on(open(sandbox)).unwrap());
    let id = runtime.block_on(first.controller()).unwrap().to_owned();
    let is_alive = || runtime.block_on(second.is_alive(&id)).unwrap();
    assert!(is_alive());
    drop(first);
    wait_until("it is dead", || !is_alive());
}
