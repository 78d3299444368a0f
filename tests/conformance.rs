//! The cases recorded from Salt.

use std::process::Command;

use crate::support::{PUSH, repository};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn push_does_what_salt_did_in_every_recorded_case() {
    let output = Command::new(repository("tests/tools/conform")).arg(PUSH).output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}
