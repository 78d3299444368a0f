use std::time::Duration;

use futures::future::join_all;
use push_transport::{Error, Lock, Script, Session};

use crate::{Host, eventually, kill_serving_shell};

const LONG: Duration = Duration::from_secs(60);

async fn try_lock(session: &Session, holder: &str) -> Result<Lock, String> {
    session.lock(holder, Duration::ZERO, |_| {}).await.map_err(|error| match error {
        Error::Busy { holder, .. } => holder,
        error => panic!("{error}"),
    })
}

#[tokio::test]
async fn a_second_run_is_told_who_holds_the_lock_and_gets_it_afterwards() {
    let host = Host::new();
    let (first, second) = (host.session().await, host.rival().await);
    let mut held = Some(try_lock(&first, "ann's run").await.unwrap());
    assert!(try_lock(&second, "second").await.err().unwrap().starts_with("ann's run (process "));
    drop(second.lock("second", LONG, |_| drop(held.take())).await.unwrap());
    assert!(held.is_none());
    eventually(|| host.path("state").read_dir().unwrap().count() == 0).await;
}

#[tokio::test]
async fn contenders_never_overlap() {
    let host = Host::new();
    let contend = async |_| {
        let session = host.rival().await;
        let _lock = session.lock("one of many", LONG, |_| {}).await.unwrap();
        session.run(&host.command("echo in >>log; sleep 0.02; echo out >>log")).await.unwrap();
    };
    join_all((0..8).map(contend)).await;
    assert_eq!(std::fs::read_to_string(host.path("log")).unwrap(), "in\nout\n".repeat(8));
}

#[tokio::test]
async fn the_lock_of_a_dead_shell_lasts_as_long_as_its_command() {
    let host = Host::new();
    let (first, second) = (host.session().await, host.rival().await);
    let _lock = try_lock(&first, "first").await.unwrap();
    let command = host.command("echo $$ >started; until [ -e go ]; do sleep 0.05; done");
    tokio::select! {
        _ = first.run(&command) => panic!("the command ended"),
        _ = host.pid_in("started") => {}
    }
    kill_serving_shell(&first).await;

    assert!(
        try_lock(&second, "second")
            .await
            .err()
            .unwrap()
            .starts_with("first (its command still runs")
    );
    std::fs::write(host.path("go"), "").unwrap();
    let _second = second.lock("second", LONG, |_| {}).await.unwrap();
    let error = first.ask(&[Script::program("true")]).await.unwrap_err();
    assert!(matches!(&error, Error::Lost(why) if why.contains("locked by second")), "{error}");
}
