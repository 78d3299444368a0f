//! What is known of a host's running jobs. It outlives any one connection.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::watch;

use crate::locked;

pub(crate) struct Board {
    jobs: Mutex<HashMap<String, watch::Sender<Progress>>>,
    /// The most that is kept of each stream.
    limit: usize,
}

#[derive(Default)]
pub(crate) struct Progress {
    /// The stamp of the process that waits for the command.
    pub(crate) runner: String,
    pub(crate) pid: Option<u32>,
    pub(crate) status: Option<i32>,
    /// Whether nothing holds the output pipes any more.
    pub(super) drained: bool,
    /// Whether stdout's and stderr's drains have stopped keeping what they read.
    pub(super) cut: [bool; 2],
    /// Output that was sent unasked: the start of the two files together, then stdout and stderr.
    pub(super) data: [Vec<u8>; 3],
}

impl Board {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            jobs: Mutex::default(),
            limit,
        }
    }

    pub(super) fn add(&self, id: &str) -> watch::Receiver<Progress> {
        let (sender, receiver) = watch::channel(Progress::default());
        locked(&self.jobs).insert(id.to_owned(), sender);
        receiver
    }

    pub(crate) fn remove(&self, id: &str) {
        locked(&self.jobs).remove(id);
    }

    /// Takes in `ID KEY VALUE`. `None` if that is malformed.
    pub(crate) fn post(&self, news: &str) -> Option<()> {
        let (id, fact) = news.split_once(' ')?;
        let mut understood = Some(());
        if let Some(job) = locked(&self.jobs).get(id) {
            job.send_modify(|progress| understood = progress.learn(fact, self.limit));
        }
        understood
    }
}

impl Progress {
    fn learn(&mut self, fact: &str, limit: usize) -> Option<()> {
        match fact.split_once(' ').unwrap_or((fact, "")) {
            ("runner", stamp) => stamp.clone_into(&mut self.runner),
            ("pid", pid) => self.pid = Some(pid.parse().ok()?),
            ("exit", status) => self.status = Some(status.parse().ok()?),
            ("drained", "") => self.drained = true,
            ("cut", "1") => self.cut[0] = true,
            ("cut", "2") => self.cut[1] = true,
            ("data", data) => {
                let (stream, digits) = data.split_at_checked(1)?;
                let kept = self.data.get_mut(stream.parse::<usize>().ok()?)?;
                if kept.len() <= limit {
                    kept.extend(hex::decode(digits.replace(' ', "")).ok()?);
                }
            }
            _ => return None,
        }
        Some(())
    }
}
