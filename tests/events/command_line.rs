//! `push event send` and `push event tail`.

use super::{stream, tags};
use crate::support::{Sandbox, json};

crate::on_both_stores!(a_key_merges_repeats, tail_follows_what_others_send);

fn a_key_merges_repeats(sandbox: &Sandbox) {
    let send = |words| sandbox.push(&format!("event send {words} -c . --out json")).exits(0);
    let receipt = |id, merged: bool| json!({ "id": id, "merged": merged, "queued": !merged });
    assert_eq!(send(r#"a/b '{"n": 1}' --idempotency-key k"#).json(), &receipt(1, false));
    assert_eq!(send(r#"a/b '{"n": 2}' --idempotency-key k"#).json(), &receipt(1, true));
    assert_eq!(send("a/b").json(), &receipt(2, false));
    let data: Vec<_> = stream(sandbox, "").iter().map(|event| event["data"].clone()).collect();
    assert_eq!(data, [json!({ "n": 1 }), json!({})]);
}

fn tail_follows_what_others_send(sandbox: &Sandbox) {
    sandbox.push("event send web/old").exits(0);
    let tail = sandbox.start("event tail 'web/*' --count 2");
    tail.wait_for_notice("after event 1");
    for words in [r#"web/1 '{"id": "a"}'"#, "db/1", r#"web/2 '{"text": "\u001b[2J\n\u009b"}'"#] {
        sandbox.push(&format!("event send {words}")).exits(0);
    }
    let printed = tail.finish().exits(0).stdout;
    assert_eq!(printed, "web/1\t{\"id\":\"a\"}\nweb/2\t{\"text\":\"\\u001b[2J\\n\\u009b\"}\n");
}

#[test]
fn tail_ends_when_its_reader_has_left() {
    let run = Sandbox::new().sh(r#"
        "$PUSH" event send first >/dev/null
        { "$PUSH" event tail --after 0; echo $? >status; } | head -n1 &
        until [ -s status ]; do "$PUSH" event send more >/dev/null; sleep 0.1; done
        wait; cat status
    "#);
    assert_eq!(run.stdout, "first\t{}\n0\n");
}

#[test]
fn a_full_queue_refuses_only_what_would_enter_it() {
    let sandbox = Sandbox::new();
    sandbox.write("master", "{reactor_worker_hwm: 2, reactor: [{'up/*': [up.sls]}]}");
    sandbox.push("event send up/1 -c .").exits(0).prints("event 1 is queued");
    sandbox.push("-c . event send up/2").exits(0);
    sandbox.push("event send up/3 -c .").exits(1).warns("reactor_worker_hwm: 2");
    sandbox.push("event send other -c .").exits(0).prints("no reaction");
    assert_eq!(tags(&sandbox, ""), ["up/1", "up/2", "other"]);
}

#[test]
fn bad_events_are_refused_with_their_cause() {
    let sandbox = Sandbox::new();
    for (words, complaint) in [
        ("''", "tag cannot be empty"),
        ("'a\nb'", "control characters"),
        ("a '{id: 1}'", "line 1 column 2"),
        ("a '[1]'", "must be a JSON object"),
        ("a --idempotency-key ''", "key cannot be empty"),
        ("a -c nowhere", "nowhere"),
        (&format!("a {}", "[".repeat(10_000)), "recursion limit"),
    ] {
        sandbox.push(&format!("event send {words}")).exits(1).warns(complaint);
    }
    sandbox.sh(r#"yes | "$PUSH" event send a -"#).exits(1).warns("limited to 1048576 bytes");
    sandbox.sh(r#"printf '\357\273\277{\r\n"n": 1}\r\n' | "$PUSH" event send a -"#).exits(0);
    assert_eq!(sandbox.push("event tail --after 0 --no-follow").stdout, "a\t{\"n\":1}\n");
}

#[test]
fn secrets_are_kept_in_the_stream_and_hidden_by_tail() {
    let sandbox = Sandbox::new();
    sandbox.write("pillar/top.sls", "base: {'*': [app]}");
    sandbox.write("pillar/app.sls", "db_password: correct-horse");
    sandbox
        .write("site.sls", "told: {event.send: [data: {note: 'it is {{ pillar.db_password }}'}]}");
    sandbox.push("apply site.sls").exits(0);
    sandbox.push(r#"event send told '{"db": [{"token": "battery-staple"}]}'"#).exits(0);

    let shown = sandbox.push("event tail --after 0 --no-follow").prints("it is **********").stdout;
    assert!(!shown.contains("correct-horse") && !shown.contains("battery-staple"), "{shown}");
    let real = stream(&sandbox, "told --show-secrets");
    assert_eq!(real[0]["data"]["data"]["note"], "it is correct-horse");
    assert_eq!(real[1]["data"]["db"][0]["token"], "battery-staple");
}
