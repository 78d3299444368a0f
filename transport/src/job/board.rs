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
    /// Stdout and stderr.
    pub(super) streams: [Stream; 2],
}

#[derive(Default)]
pub(super) struct Stream {
    /// Whether its drain has stopped keeping what it reads.
    pub(super) cut: bool,
    /// What was sent unasked.
    pub(super) sent: Vec<u8>,
    pub(super) is_whole_file: bool,
}

impl Board {
    pub(crate) fn new(limit: usize) -> Self {
        Self { jobs: Mutex::default(), limit }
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
    pub(crate) fn post(&self, news: &[u8]) -> Option<()> {
        let (id, fact) = first_word(news)?;
        let mut understood = Some(());
        if let Some(job) = locked(&self.jobs).get(id) {
            job.send_modify(|progress| understood = progress.learn(fact, self.limit));
        }
        understood
    }
}

impl Progress {
    fn learn(&mut self, fact: &[u8], limit: usize) -> Option<()> {
        match first_word(fact)? {
            ("runner", stamp) => self.runner = parse(stamp)?,
            ("pid", pid) => self.pid = Some(parse(pid)?),
            ("exit", status) => self.status = Some(parse(status)?),
            ("drained", _) => self.drained = true,
            (key, rest) => match first_word(rest)? {
                ("1", value) => self.streams[0].learn(key, value, limit)?,
                ("2", value) => self.streams[1].learn(key, value, limit)?,
                _ => return None,
            },
        }
        Some(())
    }
}

impl Stream {
    fn learn(&mut self, key: &str, value: &[u8], limit: usize) -> Option<()> {
        match key {
            "cut" => self.cut = true,
            _ if self.sent.len() > limit => {}
            "hex" => self.sent.extend(hex::decode(parse::<String>(value)?.replace(' ', "")).ok()?),
            "line" => self.sent.extend([value, b"\n"].concat()),
            "last" => {
                let (size, line) = first_word(value)?;
                self.sent.extend(line);
                self.is_whole_file = size.parse() == Ok(self.sent.len());
            }
            _ => return None,
        }
        Some(())
    }
}

fn first_word(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let mut parts = bytes.splitn(2, |&byte| byte == b' ');
    Some((str::from_utf8(parts.next()?).ok()?, parts.next().unwrap_or_default()))
}

fn parse<T: std::str::FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}
