//! What the tests share: a scratch folder, the binary, and throw-away hosts.

mod convergence;
mod host;
mod lab;
mod postgres;
mod process;
mod relay;
mod sandbox;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use host::Host;
pub use lab::{Lab, LabPlan};
pub use postgres::Postgres;
pub use process::{Run, Running};
pub use relay::{Fault, Relay};
pub use sandbox::Sandbox;
pub use serde_json::{Value, json};

pub const PUSH: &str = env!("CARGO_BIN_EXE_push");

/// Turns a hang into a failure. No test depends on how long something takes within it.
const PATIENCE: Duration = Duration::from_secs(120);

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Text that begins with a line break is a block, and loses the indentation of the test around it.
fn block(text: &str) -> String {
    if text.starts_with('\n') { unindent::unindent(text) } else { text.to_owned() }
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

#[track_caller]
fn read_file(path: &Path) -> String {
    match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => panic!("{}: {error}", path.display()),
    }
}
