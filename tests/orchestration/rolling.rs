//! `examples/rolling`, with a real haproxy and a client that keeps asking.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{TryRecvError, channel};
use std::time::Duration;

use crate::support::{Lab, json, repository};

/// The page, or what went wrong.
fn get(address: &str) -> String {
    let mut answer = String::new();
    let asked = TcpStream::connect((address, 80)).and_then(|mut stream| {
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut answer)
    });
    match (asked, answer.split_once("\r\n\r\n")) {
        (Ok(_), Some((head, page))) if head.contains(" 200 ") => page.trim().to_owned(),
        (asked, _) => format!("{asked:?}: {answer}"),
    }
}

/// The distinct answers that a client gets while `work` runs.
fn answers_during(address: &str, work: impl FnOnce()) -> Vec<String> {
    let (working, over) = channel::<()>();
    std::thread::scope(move |scope| {
        let client = scope.spawn(move || {
            let mut answers = std::collections::BTreeSet::new();
            while over.try_recv() == Err(TryRecvError::Empty) {
                answers.insert(get(address));
                std::thread::sleep(Duration::from_millis(5));
            }
            answers.into_iter().collect()
        });
        work();
        drop(working);
        client.join().unwrap()
    })
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_client_sees_no_failure_during_a_deployment_or_its_rollback() {
    Lab::hosts(4).stocked().run(|lab| {
        let address = |host: &str| lab.entry(host)["host"].as_str().unwrap().to_owned();
        let servers = ["h1", "h2", "h3"];
        let site = json!({
            "balancer": { "host": "h4", "address": address("h4") },
            "servers": { "h1": address("h1"), "h2": address("h2"), "h3": address("h3") },
            "wave_size": 2,
        });
        lab.sh(&format!("cp -r '{}'/. .", repository("examples/rolling").display())).exits(0);
        lab.write("pillar/site.sls", &site.to_string());
        lab.push("orchestrate --root states setup").exits(0);

        let balancer = address("h4");
        let deploy = |release: &str, status| {
            let command =
                format!("orchestrate --root states deploy --pillar '{{release: {release}}}'");
            answers_during(&balancer, || drop(lab.push(&command).exits(status)))
        };
        let served = || servers.map(|host| lab.host(host).sh("cat /srv/site/current/index.html"));
        assert_eq!(deploy("broken", 2), ["Release 1"]);
        assert_eq!(served(), ["Release 1\n"; 3]);

        // Only the last wave fails, so the first has to be taken back.
        lab.host("h3").write("/srv/site/releases/2", "not a folder");
        assert_eq!(deploy("2", 2), ["Release 1", "Release 2"]);
        assert_eq!(served(), ["Release 1\n"; 3]);

        lab.host("h3").sh("rm /srv/site/releases/2");
        assert_eq!(deploy("2", 0), ["Release 1", "Release 2"]);
        assert_eq!(served(), ["Release 2\n"; 3]);
        let stat = lab.host("h4").sh("echo show stat | socat - /run/haproxy/admin.sock");
        assert!(!stat.contains("MAINT"), "{stat}");
    });
}
