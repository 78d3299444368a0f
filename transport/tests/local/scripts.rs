use std::time::Duration;

use push_transport::{Endpoint, Error, Input, Reply, Script, Settings, notes};

use crate::{FUNCTIONS, Host, every_byte};

fn say(text: impl AsRef<[u8]>, status: i32) -> Script {
    Script::call(&FUNCTIONS, "say").arg(text).arg(status.to_string())
}

fn summary(replies: &[Reply]) -> Vec<(i32, String)> {
    replies.iter().map(|reply| (reply.status, reply.text().into_owned())).collect()
}

#[tokio::test]
async fn ask_runs_everything_and_perform_stops_at_a_failure() {
    let host = Host::new();
    let session = host.session().await;
    let scripts = [say("a", 0), say("b", 3).negated(), say("c", 7), say("d", 0)];
    let all = [(0, "a".into()), (0, "b".into()), (7, "c".into()), (0, "d".into())];
    assert_eq!(summary(&session.perform(&scripts).await.unwrap()), all[..3]);
    assert_eq!(summary(&session.ask(&scripts).await.unwrap()), all);
    assert_eq!(session.round_trips(), 2);

    let tolerant = [
        say("a", 1).input(Input::Bytes("x".into())).tolerated(),
        say("b", 2),
        say("c", 3).tolerated(),
    ];
    assert_eq!(
        summary(&session.perform(&tolerant).await.unwrap()),
        [(1, "a".into()), (2, "b".into())]
    );
}

#[tokio::test]
async fn thousands_of_scripts_take_one_round_trip() {
    let host = Host::new();
    let session = host.session().await;
    let scripts: Vec<_> = (0..5000).map(|index| say(format!("{index:100}"), 0)).collect();
    let replies = session.perform(&scripts).await.unwrap();
    assert_eq!((replies.len(), replies[4999].text().trim()), (5000, "4999"));
    assert_eq!(session.round_trips(), 1);
}

#[tokio::test]
async fn an_argument_is_any_bytes_but_nul() {
    let host = Host::new();
    let session = host.session().await;
    let word = [b"'; $(exit) `x` \\\n}".as_slice(), &every_byte(256)[1..]].concat();
    assert_eq!(session.ask(&[say(&word, 0)]).await.unwrap()[0].output, word);
    assert!(matches!(session.ask(&[say("a\0b", 0)]).await, Err(Error::Request(_))));
}

#[tokio::test]
async fn input_of_any_size_arrives_whole() {
    let host = Host::new();
    let session = host.session().await;
    for size in [0, 1, 256, 128 << 10, (128 << 10) + 1, 3 << 16, 3_000_001] {
        std::fs::write(host.path("part"), every_byte(size)).unwrap();
        let input =
            Input::Parts(vec![Input::Bytes("-%s\\n".into()), Input::File(host.path("part"))]);
        let replies =
            session.perform(&[Script::program("cat").input(input), say("next", 0)]).await.unwrap();
        assert!(
            replies[0].output == [b"-%s\\n".to_vec(), every_byte(size)].concat(),
            "{size} bytes"
        );
        assert_eq!(replies[1].text(), "next");
    }
}

#[tokio::test]
async fn input_that_is_left_unread_is_never_taken_for_requests() {
    let host = Host::new();
    let session = host.session().await;
    let input = Input::Bytes("exit\n".repeat(100_000).into());
    let scripts = [say("a", 0).input(input.clone()), say("b", 1), say("c", 0).input(input)];
    assert_eq!(
        summary(&session.perform(&scripts).await.unwrap()),
        [(0, "a".into()), (1, "b".into())]
    );
    assert_eq!(summary(&session.perform(&[say("d", 0)]).await.unwrap()), [(0, "d".into())]);
}

#[tokio::test]
async fn writes_go_on_from_the_one_that_was_cut_short() {
    let [cramped, host] = Host::with_and_without_room(Settings::default());
    let scripts = |host: &Host| {
        let log = host.path("log").display().to_string();
        let note = |word: &str| Script::call(&FUNCTIONS, "note").arg(&log).arg(word);
        let fatal = Script::call(&FUNCTIONS, "die_the_first_time").arg(&log);
        [
            note("check").read_only(),
            note("a"),
            say("", 5).tolerated(),
            fatal,
            note("b"),
            say("last", 1),
        ]
    };
    let replies = host.session().await.perform(&scripts(&host)).await.unwrap();
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [0, 0, 5, 0, 0, 1]);
    assert_eq!(std::fs::read_to_string(host.path("log")).unwrap(), "check a died b ");

    let session = cramped.session().await;
    assert!(matches!(session.perform(&scripts(&cramped)).await, Err(Error::Lost(_))));
    assert_eq!(summary(&session.perform(&[say("back", 0)]).await.unwrap()), [(0, "back".into())]);
    assert_eq!(std::fs::read_to_string(cramped.path("log")).unwrap(), "check a died ");
}

#[tokio::test]
async fn the_identity_is_the_effective_user() {
    let host = Host::new();
    let session = host.session().await;
    let identity = session.identity().await.unwrap();
    let replies = session
        .ask(&["-u", "-g", "-un"].map(|flag| Script::program("id").arg(flag)))
        .await
        .unwrap();
    let told: Vec<_> = replies.iter().map(|reply| reply.text().trim().to_owned()).collect();
    assert_eq!(told, [identity.uid.to_string(), identity.gid.to_string(), identity.user.clone()]);
}

#[tokio::test]
async fn a_login_is_kept_until_another_host_needs_its_place() {
    let host = Host::with(Settings { max_hosts: Some(1), ..Settings::default() });
    let shell = async |endpoint| {
        let session = host.pool.session(endpoint).await.unwrap();
        session.ask(&[Script::call(&FUNCTIONS, "own_pid")]).await.unwrap().remove(0).output
    };
    let other = Endpoint { id: "other".into(), ..host.endpoint.clone() };
    let first = shell(&host.endpoint).await;
    assert_eq!(shell(&host.endpoint).await, first);
    assert_ne!(shell(&other).await, first);

    let _held = host.session().await;
    assert!(
        tokio::time::timeout(Duration::from_millis(100), host.pool.session(&other)).await.is_err()
    );
}

#[tokio::test]
async fn notes_are_kept_for_the_next_controller() {
    let host = Host::new();
    let name = "service_|-a/b c_|-\n".repeat(50);
    let scripts = [
        notes::put(&name, "a longer text\nthan the next"),
        notes::put(&name, ""),
        notes::put("paid", "x"),
        notes::remove("paid"),
        notes::remove("never there"),
    ];
    assert!(host.session().await.perform(&scripts).await.unwrap().iter().all(Reply::succeeded));
    std::fs::write(host.path("state/note.2.00"), "61 62.\n").unwrap();
    let listing = host.rival().await.ask(&[notes::list()]).await.unwrap();
    assert_eq!(notes::parse(&listing[0]), [notes::Note { name, text: String::new() }]);
}
