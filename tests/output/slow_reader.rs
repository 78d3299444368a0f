//! Results that come faster than stdout takes them.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use super::fleet;
use super::formats::events;
use crate::support::wait_until;

const HOSTS: usize = 20;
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
    wait_until("a quarter of the results are in a nameless file", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", push.id())).unwrap().flatten();
        let mut files = open.filter_map(|entry| entry.path().metadata().ok());
        files.any(|file| file.nlink() == 0 && file.len() as usize > HOSTS * BYTES_PER_HOST / 4)
    });

    let mut stdout = String::new();
    push.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    assert!(push.wait().unwrap().success());

    let expected = "123456789\n".repeat(BYTES_PER_HOST / 10);
    let results = events(&stdout).into_iter().filter(|event| event["event"] == "host");
    assert_eq!(results.filter(|event| event["value"]["stdout"] == expected).count(), HOSTS);
}
