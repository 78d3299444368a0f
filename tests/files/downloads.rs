//! Who fetches a URL, how often, and what is left behind.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::{Lab, Running, repository, wait_until};

const HASH_OF_ONE: &str = "2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806";

/// Answers `one`, but for `/cut`, which breaks off. A path such as `/302` is the status. It keeps the head of each request.
struct Server {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let length = if head.starts_with("GET /cut") { 400 } else { 4 };
                let status: u16 = head.get(5..8).and_then(|path| path.parse().ok()).unwrap_or(200);
                requests.lock().unwrap().push(head);
                // A client may hang up once it has seen the status.
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status} OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\none\n"
                );
            }
        });
        server
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_host_downloads_with_what_it_has_and_else_the_controller() {
    let debian = [("", "curl/"), ("rm /usr/bin/curl", "Wget/"), ("rm /usr/bin/wget", "curl/")];
    let busybox = [("", "Wget")];
    for (plan, steps) in [(Lab::hosts(1), &debian[..]), (Lab::hosts(1).busybox(), &busybox[..])] {
        plan.run(|lab| {
            let (host, server) = (lab.host("h1"), Server::start());
            let www = &server.address;
            lab.write("site.sls", &format!("
                /srv/one: {{file.managed: [source: 'http://{www}/a $(b) \"c\"[1]', source_hash: {HASH_OF_ONE}]}}
                /srv/cut: {{file.managed: [source: 'http://{www}/cut', skip_verify: True]}}
            "));
            for (step, agent) in steps {
                host.sh(&format!("rm -rf /var/cache/push /srv/one; mkdir -p /srv; echo old >/srv/cut; {step}"));
                let run = lab.push("apply site.sls --out json").exits(2);
                assert_eq!(run.changed("h1"), ["/srv/one"], "{step}");
                assert_eq!(host.sh("cat /srv/one /srv/cut; ls /var/cache/push/sources | wc -l"), "one\nold\n1\n");
                let request = &server.take_requests()[0];
                assert!(request.contains(&format!("User-Agent: {agent}")), "{request}");
            }
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_url_is_fetched_only_when_needed_and_a_dry_run_keeps_nothing() {
    Lab::hosts(1).run(|lab| {
        let (host, server) = (lab.host("h1"), Server::start());
        let www = &server.address;
        lab.write("site.sls", &format!("
            /srv/hashed: {{file.managed: [source: 'http://{www}/hashed', source_hash: {HASH_OF_ONE}, keep_source: False]}}
            /srv/trusted: {{file.managed: [source: ['salt://none', 'http://{www}/trusted'], skip_verify: True]}}
            /srv/followed: {{file.managed: [source: 'http://{www}/followed', use_etag: True]}}
        "));
        let left = || host.sh("find /srv /var/cache/push /var/tmp/push.* -type f 2>/dev/null | wc -l");
        lab.push("apply site.sls --test").exits(0);
        assert_eq!((server.take_requests().len(), left().as_str()), (3, "0\n"));
        lab.push("apply site.sls").exits(0);
        assert_eq!((server.take_requests().len(), left().as_str()), (3, "4\n"));
        assert_eq!(lab.push("apply site.sls --out json").exits(0).changed("h1"), [""; 0]);
        let requests = server.take_requests();
        assert!(matches!(&requests[..], [only] if only.starts_with("GET /followed")), "{requests:?}");
        for _ in 0..2 {
            lab.push(&format!("call h1 cp.get_url http://{www}/called /srv/called")).exits(0);
            assert_eq!((server.take_requests().len(), left().as_str()), (1, "5\n"));
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_password_reaches_the_server_but_no_argument_and_no_result() {
    Lab::hosts(1).run(|lab| {
        let (host, server) = (lab.host("h1"), Server::start());
        host.write_program(
            "/usr/local/bin/curl",
            "#!/bin/sh\necho \"$@\" >>/srv/arguments\nexec /usr/bin/curl \"$@\"\n",
        );
        let url = format!("http://me:hunter2@{}", server.address);
        lab.write(
            "site.sls",
            &format!(
                "
            /srv/cut: {{file.managed: [source: '{url}/cut', skip_verify: True]}}
            /srv/wrong: {{file.managed: [source: '{url}/one', source_hash: {}]}}
        ",
                "a".repeat(64)
            ),
        );
        let run = lab.push("apply site.sls").exits(2).prints(HASH_OF_ONE);
        assert!(server.take_requests()[0].contains("Authorization: Basic bWU6aHVudGVyMg=="));
        assert!(!(run.stdout + &run.stderr + &host.read("/srv/arguments")).contains("hunter2"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn only_a_2xx_answer_becomes_content() {
    let debian = ["", "rm /usr/bin/curl", "rm /usr/bin/wget"];
    for (plan, steps) in [(Lab::hosts(1), &debian[..]), (Lab::hosts(1).busybox(), &[""][..])] {
        plan.run(|lab| {
            let (host, www) = (lab.host("h1"), Server::start().address);
            let state = |status| format!("/srv/{status}: {{file.managed: [source: 'http://{www}/{status}', skip_verify: True]}}\n");
            lab.write("site.sls", &[200, 300, 302, 304, 404].map(state).concat());
            for step in steps {
                host.sh(&format!("rm -rf /var/cache/push /srv/*; mkdir -p /srv; {step}"));
                lab.push("apply site.sls").exits(2);
                assert_eq!(host.sh("ls /srv"), "200\n", "{step}");
            }
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_redirect_that_drops_tls_is_followed_only_with_a_hash() {
    Lab::hosts(1).run(|lab| {
        let (host, plain) = (lab.host("h1"), Server::start());
        lab.sh(
            "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -keyout tls.pem -out tls.pem",
        )
        .exits(0);
        let mut command = lab.program("python3");
        command
            .arg(repository("tests/files/redirect.py"))
            .arg(format!("http://{}/one", plain.address));
        let server = Running::spawn(&mut command);
        wait_until("the server listens", || server.stdout().ends_with('\n'));
        let source = format!("source: '{}', verify_ssl: False", server.stdout().trim());
        lab.write(
            "site.sls",
            &format!(
                "
            /srv/trusted: {{file.managed: [{source}, skip_verify: True]}}
            /srv/hashed: {{file.managed: [{source}, source_hash: {HASH_OF_ONE}]}}
        "
            ),
        );
        for step in ["", "rm /usr/bin/curl", "rm /usr/bin/wget"] {
            host.sh(&format!("rm -rf /var/cache/push /srv/*; {step}"));
            lab.push("apply site.sls").exits(2).prints("redirects from https");
            assert_eq!(host.sh("ls /srv"), "hashed\n", "{step}");
        }
    });
}
