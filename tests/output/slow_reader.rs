//! Results that come faster than stdout takes them.

use std::io::Read;
use std::process::Stdio;

use super::fleet;
use super::formats::events;
use crate::support::wait_until;

const HOSTS: usize = 100;
const BYTES_PER_HOST: usize = 3_000_000;

#[test]
fn the_job_goes_on_and_its_results_wait_outside_memory() {
    let sandbox = fleet(HOSTS);
    sandbox.write("ran", "");
    let ran = sandbox.path("ran");
    let command = format!("yes 123456789 | head -c {BYTES_PER_HOST}; echo >>{}", ran.display());
    let mut push = sandbox.command(&format!("run '*' '{command}' --max-hosts 2 --out jsonl"));
    let mut push = push.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("every host has run", || sandbox.read("ran").len() == HOSTS);

    let status = std::fs::read_to_string(format!("/proc/{}/status", push.id())).unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    let kilobytes: usize = resident.trim_end_matches("kB").trim().parse().unwrap();
    let mut stdout = String::new();
    push.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    assert!(push.wait().unwrap().success());
    assert!(kilobytes * 1024 < HOSTS * BYTES_PER_HOST * 3 / 4, "{kilobytes} kB");

    let expected = "123456789\n".repeat(BYTES_PER_HOST / 10);
    let results = events(&stdout).into_iter().filter(|event| event["event"] == "host");
    assert_eq!(results.filter(|event| event["value"]["stdout"] == expected).count(), HOSTS);
}
