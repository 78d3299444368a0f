//! The shell protocol, against this machine's `sh`. Nothing is written outside a scratch folder.

#![cfg(test)]

mod commands;
mod locks;
mod scripts;

use std::path::PathBuf;
use std::time::Duration;

use push_transport::{Endpoint, Library, Pool, Script, Session, Settings};
use tempfile::TempDir;

static FUNCTIONS: Library = Library::new("tests", include_str!("functions.sh"));

struct Host {
    scratch: TempDir,
    pool: Pool,
    endpoint: Endpoint,
}

impl Host {
    fn new() -> Self {
        Self::with(Settings::default())
    }

    fn with(settings: Settings) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let mut endpoint = Endpoint::local("here");
        endpoint.state_folder = Some(scratch.path().join("state").display().to_string());
        Self { scratch, pool: Pool::new(settings), endpoint }
    }

    /// A host with a file where its state folder should be, and the usual one.
    fn with_and_without_room(settings: Settings) -> [Self; 2] {
        let hosts = [Self::with(settings.clone()), Self::with(settings)];
        std::fs::write(hosts[0].path("state"), "").unwrap();
        hosts
    }

    async fn session(&self) -> Session {
        self.pool.session(&self.endpoint).await.unwrap()
    }

    /// A session of another controller.
    async fn rival(&self) -> Session {
        Pool::new(Settings::default()).session(&self.endpoint).await.unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The process whose id a command writes to the file `name`.
    async fn pid_in(&self, name: &str) -> u32 {
        let read = || std::fs::read_to_string(self.path(name)).ok()?.trim().parse().ok();
        eventually(|| read().is_some()).await;
        read().unwrap()
    }
}

async fn kill_serving_shell(session: &Session) {
    let pid = session.ask(&[Script::call(&FUNCTIONS, "own_pid")]).await.unwrap()[0]
        .text()
        .trim()
        .parse()
        .unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill -s KILL {pid}")]).status().unwrap();
    eventually(|| !is_running(pid)).await;
}

fn every_byte(length: usize) -> Vec<u8> {
    (0..=255).cycle().take(length).collect()
}

fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

async fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..2000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came to hold");
}
