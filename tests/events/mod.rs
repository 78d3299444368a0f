//! Where events come from, and who listens.

mod command_line;
mod endpoint;
mod from_runs;
mod limits;
mod untrusted;
mod waiting;

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::{Running, Sandbox, Value, json, wait_until};

const TOKEN: &str = "a-token-of-some-length";

/// All that the stream has under `tags`, as `tail` shows it.
#[track_caller]
fn stream(sandbox: &Sandbox, tags: &str) -> Vec<Value> {
    let run = sandbox.push(&format!("event tail {tags} -c . --after 0 --no-follow --out jsonl"));
    run.exits(0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn tags(sandbox: &Sandbox, tags: &str) -> Vec<String> {
    stream(sandbox, tags).iter().map(|event| event["tag"].as_str().unwrap().to_owned()).collect()
}

/// A reactor that listens on a free port of loopback.
struct Endpoint {
    reactor: Running,
    port: u16,
}

impl Endpoint {
    /// `http` joins `push_http`, in a `master` file that begins with `rest`.
    fn start(sandbox: &Sandbox, rest: &str, mut http: Value) -> Self {
        (http["port"], http["token_file"]) = (json!(0), json!("token"));
        sandbox.write("token", &format!("\u{feff}{TOKEN}\r\n"));
        sandbox.write("master", &format!("{rest}\npush_http: {http}\n"));
        let mut reactor = sandbox.start("reactor run -c .");
        let mut port = None;
        wait_until("the reactor listens", || {
            assert!(!reactor.has_ended());
            let log = reactor.stderr();
            let address = log.split_once("://127.0.0.1:").and_then(|it| it.1.split_once(' '));
            port = address.map(|(port, _)| port.parse().unwrap());
            port.is_some()
        });
        Self { reactor, port: port.unwrap() }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        stream
    }

    /// `start` is a method and a path, and each of `headers` ends its line.
    fn ask(&self, start: &str, headers: &str, body: &str) -> Answer {
        let (mut stream, length) = (self.connect(), body.len());
        let request = format!(
            "{start} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
             Content-Length: {length}\r\n{headers}\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        Answer::read(stream)
    }

    fn post(&self, tag: &str, body: &str) -> Answer {
        self.ask(&format!("POST /events/{tag}"), &authorized(), body)
    }
}

fn authorized() -> String {
    format!("Authorization: Bearer {TOKEN}\r\n")
}

struct Answer(String);

impl Answer {
    /// Reads until the server closes the connection.
    fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        Self(text)
    }

    fn status(&self) -> u16 {
        self.0.split(' ').nth(1).map_or(0, |status| status.parse().unwrap())
    }

    #[track_caller]
    fn is(self, status: u16, text: &str) -> Self {
        assert!(
            self.status() == status && self.0.contains(text),
            "not {status} {text}: {}",
            self.0
        );
        self
    }
}
