//! Where the store is, who can read it, what it forgets, and what happens without it.

use push_store::{Config, Durability, Store};

use super::{gate, id_of, in_background, kill_controller, listing, wait_at_gate};
use crate::on_both_stores;
use crate::support::{Postgres, Sandbox, json, repository, wait_until};

on_both_stores!(jobs_are_pruned_by_their_own_rule_once_they_are_over, format_1_is_still_read);

fn execute(sandbox: &Sandbox, sql: String) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(Config::new(sandbox.store())).await.unwrap();
        let script = store.write(Durability::Kill, sql, |sql, database| {
            Box::pin(async {
                Ok(sqlx::Executor::execute(database, sqlx::AssertSqlSafe(sql.clone())).await?)
            })
        });
        script.await.unwrap();
    });
}

#[test]
fn the_store_is_private_whatever_the_umask() {
    let sandbox = Sandbox::new();
    let id = sandbox
        .sh(&format!("umask 0; $PUSH run local '{}' --async", gate(&sandbox)))
        .exits(0)
        .stdout;
    let modes = sandbox.sh("find .state/controller/store -printf '%y%m\\n' | sort -u").exits(0);
    assert_eq!(modes.stdout, "d700\nf600\n");
    sandbox.write("go", "").push(&format!("jobs wait {id}")).exits(0);
}

#[test]
fn without_a_store_only_a_run_in_the_foreground_goes_on() {
    let faults = [
        ("mkdir -p .state/controller; touch .state/controller/store", "controller/store"),
        (
            "mkdir -p .state/controller/store; seq 2000 >.state/controller/store/push.sqlite",
            "not a database",
        ),
        // A limit on the size of files fails writes as a full disk does.
        ("trap '' XFSZ; ulimit -f 8", "the job store"),
        (
            "export PUSH_STORE=\"postgres://me:hunter2@localhost/push?host=$PWD\"",
            "postgres://me@localhost",
        ),
    ];
    for (fault, cause) in faults {
        let sandbox = Sandbox::new();
        let push = |arguments| sandbox.sh(&format!("{fault}; $PUSH {arguments}"));
        let run = push("run local 'echo fine'")
            .exits(0)
            .prints("fine")
            .warns("not recorded")
            .warns(cause);
        assert!(!run.stderr.contains("hunter2"), "{run}");
        let run = push("run local false").exits(2);
        assert!(!run.to_string().contains("jobs retry"), "{run}");
        let run = push("run local \"touch $PWD/ran\" --async").exits(1).warns(cause);
        assert!(run.stdout.is_empty() && !sandbox.path("ran").exists(), "{run}");
        push("jobs list").exits(1).warns(cause);
    }
}

#[test]
fn a_newer_format_is_left_alone() {
    let sandbox = Sandbox::new();
    execute(&sandbox, "UPDATE push_format SET version = 99".into());
    sandbox.push("run local true").exits(0).warns("use a newer push");
    sandbox.push("jobs list").exits(1).warns("it has format 99");
}

#[test]
#[ignore = "needs PostgreSQL: use tests/run"]
fn the_url_in_master_reaches_neither_templates_nor_the_store() {
    let (sandbox, server) = (Sandbox::new(), Postgres::start());
    sandbox.write("etc/master", &format!("push_store: {}", server.url()));
    sandbox.write("site.sls", "a: {test.fail_without_changes: [name: {{ opts | string | json }}]}");
    let run = sandbox.push("apply site.sls -c etc --show-secrets").exits(2);
    let id = id_of(&run);
    let retry = sandbox.push(&format!("jobs retry {id} --store {}", server.url())).exits(2);
    sandbox.push("-c etc jobs list").exits(0).prints(&id).prints(&id_of(&retry));
    assert!(listing(&sandbox).is_empty());
    let stored = server.query("SELECT * FROM jobs, job_requests, job_log");
    assert!(stored.contains(&id) && !format!("{run}{stored}").contains(Postgres::PASSWORD));
}

fn jobs_are_pruned_by_their_own_rule_once_they_are_over(sandbox: &Sandbox) {
    sandbox.write("etc/master", "keep_jobs_seconds: 0.001");
    let lasting = id_of(&sandbox.push("run local true").exits(0));
    let brief = id_of(&sandbox.push("run local false -c etc").exits(2));
    let [running, dead] =
        [(); 2].map(|()| in_background(sandbox, &format!("run local '{}' -c etc", gate(sandbox))));
    wait_at_gate(sandbox, 2);
    kill_controller(sandbox, &dead);

    let pruner = in_background(sandbox, &format!("run local '{}'", gate(sandbox)));
    wait_until("two are pruned", || listing(sandbox).keys().eq([&lasting, &running, &pruner]));
    sandbox.push(&format!("jobs retry {brief}")).exits(1).warns("no job");
    sandbox.write("go", "").push(&format!("jobs wait {pruner}")).exits(0);
    sandbox.sh("PUSH_KEEP_JOBS_SECONDS=week $PUSH run local true").exits(1).warns("takes seconds");
}

/// The sample never changes. A later format must migrate it, and give the same results.
fn format_1_is_still_read(sandbox: &Sandbox) {
    let sample =
        |name: &str| std::fs::read_to_string(repository("tests/stores/1").join(name)).unwrap();
    let (script, location) = (
        sample("store.sql").replace("FOLDER", sandbox.path("").to_str().unwrap()),
        sandbox.store(),
    );
    tokio::runtime::Runtime::new().unwrap().block_on(load(location, script));

    let expected: crate::support::Value = serde_json::from_str(&sample("expected.json")).unwrap();
    let jobs = listing(sandbox);
    for (id, job) in expected.as_object().unwrap() {
        let shown = sandbox.sh(&format!("TZ=UTC $PUSH jobs show {id} --out json"));
        let found =
            json!({ "status": jobs[id]["status"], "exit": shown.status, "results": shown.json() });
        assert_eq!(&found, job, "{id}");
    }
    sandbox
        .write("site.sls", "a: {test.succeed_without_changes: [name: '{{ pillar.ports[80] }}']}");
    let retried = sandbox.push("jobs retry failed-apply --out json").exits(0);
    assert_eq!(retried.state("local", "a")["name"], "http");
}

/// Not through the store, which would bring its own tables.
async fn load(location: push_store::Location, script: String) {
    use sqlx::{Connection, Executor};

    let (url, script) = match location {
        push_store::Location::Postgres(url) => {
            let key = "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY";
            (url.expose().to_owned(), script.replace("INTEGER PRIMARY KEY AUTOINCREMENT", key))
        }
        push_store::Location::Folder(folder) => {
            std::fs::create_dir_all(&folder).unwrap();
            let url = format!("sqlite:{}/push.sqlite?mode=rwc", folder.display());
            (url, format!("PRAGMA journal_mode = WAL; {script}"))
        }
    };
    sqlx::any::install_default_drivers();
    let mut database = sqlx::AnyConnection::connect(&url).await.unwrap();
    database.execute(sqlx::AssertSqlSafe(script)).await.unwrap();
    database.close().await.unwrap();
}
