//! The HTTP endpoint: its routes, its token and TLS.

use super::{Endpoint, TOKEN, authorized, stream, tags};
use crate::support::{Sandbox, json, wait_until};

crate::on_both_stores!(what_was_acknowledged_outlives_the_reactor);

fn what_was_acknowledged_outlives_the_reactor(sandbox: &Sandbox) {
    let post = |endpoint: &Endpoint, number: usize| {
        let headers = format!("{}Idempotency-Key: {number}\r\n", authorized());
        endpoint.ask("POST /events/up/caf%C3%A9", &headers, &json!({ "n": number }).to_string())
    };
    let endpoint = Endpoint::start(sandbox, "", json!({}));
    std::thread::scope(|scope| {
        for number in 0..40 {
            let endpoint = &endpoint;
            scope.spawn(move || post(endpoint, number).is(202, r#""merged":false"#));
        }
    });
    endpoint.reactor.signal("KILL");
    endpoint.reactor.finish();

    post(&Endpoint::start(sandbox, "", json!({})), 7).is(200, r#""merged":true"#);
    let events = stream(sandbox, "up/café");
    let mut numbers: Vec<_> = events.iter().map(|it| it["data"]["n"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..40));
}

#[test]
fn a_bad_request_is_told_why_and_leaves_no_event() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "reactor_stats_interval: 0", json!({}));
    let wrong =
        [&TOKEN[1..], &format!("{TOKEN}x"), ""].map(|it| format!("Authorization: Bearer {it}\r\n"));
    for headers in wrong.iter().chain([&String::new()]) {
        for start in ["POST /events/a", "GET /metrics", "GET /"] {
            endpoint.ask(start, headers, "").is(401, "www-authenticate: Bearer");
        }
    }
    endpoint.post("a", "{").is(400, "line 1 column 1");
    endpoint.post("a", "7").is(400, "must be a JSON object");
    endpoint.post("", "").is(400, "tag cannot be empty");
    endpoint.post("a%0Ab", "").is(400, "control characters");
    endpoint.post("%FF", "").is(400, "UTF-8");
    endpoint.post("a?id=1", "").is(400, "in the body");
    endpoint.post("salt%2Fjob/1/ret/web1", "").is(403, "reserved_tag");
    endpoint.ask("GET /events/a", &authorized(), "").is(405, "allow: POST");
    endpoint.ask("POST /hook/a", &authorized(), "").is(404, "POST /events/TAG");
    assert_eq!(tags(&sandbox, ""), [""; 0]);
    assert!(!endpoint.reactor.stderr().contains(&TOKEN[1..]));
}

#[test]
fn a_sender_can_pass_on_the_depth_of_its_reaction() {
    let sandbox = Sandbox::new();
    let endpoint = Endpoint::start(&sandbox, "", json!({}));
    let post = |depth| {
        endpoint.ask(
            "POST /events/a",
            &format!("{}Push-Reaction-Depth: {depth}\r\n", authorized()),
            "",
        )
    };
    post("deep").is(400, "whole number");
    post("4").is(202, r#""merged":false"#);
    assert_eq!(stream(&sandbox, "a")[0]["depth"], 4);
}

#[test]
fn the_metrics_follow_the_queue() {
    let sandbox = Sandbox::new();
    sandbox
        .write("good.sls", "ping: {local.test.ping: [tgt: local]}")
        .write("bad.sls", "{{ 1 + }}");
    let rules = "reactor: [{good: [good.sls]}, {bad: [bad.sls]}]";
    let endpoint = Endpoint::start(&sandbox, rules, json!({}));
    for tag in ["good", "good", "bad"] {
        endpoint.post(tag, "").is(202, r#""queued":true"#);
    }
    endpoint.post("good", "{").is(400, "malformed");
    let metrics = || endpoint.ask("GET /metrics", &authorized(), "");
    wait_until("the reactions have ended", || {
        let text = metrics().0;
        text.contains("{state=\"done\"} 2\n") && text.contains("{state=\"failed\"} 1\n")
    });
    metrics()
        .is(200, "# TYPE push_reactions gauge\npush_reactions{state=\"queued\"} 0\n")
        .is(200, "push_events_total{outcome=\"accepted\"} 3\n")
        .is(200, "push_reactors 1\n")
        .is(200, "push_http_requests_total{outcome=\"malformed\"} 1\n");
}

#[test]
#[ignore = "needs openssl and curl: use tests/run"]
fn with_a_certificate_only_tls_is_spoken() {
    let sandbox = Sandbox::new();
    let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
        -subj /CN=push -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
    sandbox.sh(certify).exits(0);
    let http = json!({ "tls_cert": "cert", "tls_key": "key", "timeout": 2 });
    let endpoint = Endpoint::start(&sandbox, "", http);
    let silent = endpoint.connect();
    let curl = |scheme, tag| {
        let url = format!("{scheme}://127.0.0.1:{}/events/up/{tag}", endpoint.port);
        sandbox.sh(&format!("curl -fsS --cacert cert --oauth2-bearer {TOKEN} -d '{{}}' {url}"))
    };
    assert_ne!(curl("http", "plain").status, Some(0));
    curl("https", "private").exits(0);
    assert_eq!(tags(&sandbox, "up/*"), ["up/private"]);
    assert_eq!(super::Answer::read(silent).0, "");
}

#[test]
fn a_reactor_with_bad_settings_does_not_start() {
    let sandbox = Sandbox::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = format!("{{token: t, port: {}}}", taken.local_addr().unwrap().port());
    for (http, complaint) in [
        ("True", "must be a mapping"),
        ("{port: 0}", "needs either token or token_file"),
        ("{token: ''}", "one word"),
        ("{token_file: nowhere}", "nowhere"),
        ("{token: t, prot: 1}", "unknown field `prot`"),
        ("{token: t, port: 70000}", "port: invalid value: integer `70000`"),
        ("{token: 1234}", "token must be text"),
        ("{token: t, host: 'a b'}", "IP address"),
        ("{token: t, tls_cert: roster}", "both tls_cert and tls_key"),
        ("{token: t, tls_cert: roster, tls_key: roster}", "roster"),
        (&taken, "cannot listen on 127.0.0.1:"),
    ] {
        sandbox.write("master", &format!("push_http: {http}"));
        sandbox.push("reactor run -c .").exits(1).warns(complaint);
    }
}
