//! The HTTP endpoint's limits.

use std::io::Write;

use super::{Answer, Endpoint, authorized, tags};
use crate::support::{Sandbox, json, wait_until};

#[test]
fn a_large_request_is_refused_before_it_is_read() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "", json!({ "max_body": 100 }));
    let body = |size: usize| format!("{{{}}}", " ".repeat(size - 2));
    endpoint.post("up/fits", &body(100)).is(202, "");
    endpoint.post("up/large", &body(101)).is(413, "max_body: 100");
    endpoint.post("up/large", &body(2_000_000)).is(413, "max_body: 100");
    endpoint.ask("GET /metrics", &format!("X: {}\r\n", body(100_000)), "").is(431, "");
    let chunk = format!("Transfer-Encoding: chunked\r\n\r\n65\r\n{}\r\n", body(101));
    for rest in ["Content-Length: 1000000000000\r\n\r\n", &chunk] {
        let mut stream = endpoint.connect();
        write!(stream, "POST /events/up/large HTTP/1.1\r\n{}{rest}", authorized()).unwrap();
        Answer::read(stream).is(413, "max_body");
    }
    assert_eq!(tags(&sandbox, "up/*"), ["up/fits"]);
}

#[test]
fn the_rate_is_limited_and_strangers_do_not_use_it_up() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "", json!({ "max_rate": 1 }));
    endpoint.ask("POST /events/up", "", "").is(401, "");
    endpoint.post("up", "").is(202, "");
    let answers = std::iter::repeat_with(|| endpoint.post("up", "")).take(100);
    let (earlier, refused) = answers.enumerate().find(|(_, it)| it.status() != 202).unwrap();
    refused.is(429, "retry-after: 1").is(429, "max_rate: 1");
    endpoint.reactor.wait_for_notice("max_rate: 1");
    assert_eq!(tags(&sandbox, "up").len(), 1 + earlier);
    wait_until("the rate allows another", || endpoint.post("up", "").status() == 202);
}

#[test]
fn a_client_too_many_is_told_to_come_back() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "", json!({ "max_connections": 2, "timeout": 600 }));
    let idle = [endpoint.connect(), endpoint.connect()];
    endpoint.post("up", "").is(503, "max_connections: 2").is(503, "retry-after: 1");
    drop(idle);
    wait_until("there is room", || endpoint.post("up", "").status() == 202);

    let _idle = endpoint.connect();
    endpoint.reactor.signal("TERM");
    endpoint.reactor.finish().exits(0);
}

#[test]
fn slow_clients_are_dropped() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "", json!({ "timeout": 1 }));
    let head = format!("POST /events/up HTTP/1.1\r\n{}Content-Length: 2\r\n", authorized());
    let [silent, in_head, in_body, idle] =
        ["", &head, &format!("{head}\r\n{{"), &format!("{head}\r\n{{}}")].map(|sent| {
            let mut stream = endpoint.connect();
            stream.write_all(sent.as_bytes()).unwrap();
            stream
        });
    assert_eq!([Answer::read(silent).0, Answer::read(in_head).0], ["", ""]);
    Answer::read(in_body).is(408, "timeout: 1");
    Answer::read(idle).is(202, "");
    assert_eq!(tags(&sandbox, "up"), ["up"]);
}

#[test]
fn a_full_queue_is_a_refusal_and_an_error_in_the_log() {
    let sandbox = Sandbox::new();
    let hold = "cmd: 'timeout 100 tail --pid={{ data.pid }} -f /dev/null'";
    sandbox.write("up.sls", &format!("hold: {{local.cmd.run: [tgt: local, args: [{hold}]]}}"));
    let master = "reactor: [up: [up.sls]]\nreactor_worker_threads: 1\nreactor_worker_hwm: 1";
    let endpoint = Endpoint::start(&sandbox, master, json!({}));
    let data = json!({ "pid": endpoint.reactor.id() }).to_string();
    let answers = std::iter::repeat_with(|| endpoint.post("up", &data)).take(3);
    let (accepted, refused) = answers.enumerate().find(|(_, it)| it.status() != 202).unwrap();
    refused.is(503, "queue_full").is(503, "reactor_worker_hwm: 1");
    endpoint.reactor.wait_for_notice("queue is full");
    assert_eq!(tags(&sandbox, "up").len(), accepted);
}
