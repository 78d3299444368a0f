//! What is known of a host's running processes. It outlives any one connection.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct RunningProcesses {
    processes: Mutex<HashMap<String, watch::Sender<Progress>>>,
    /// The most that is kept of each stream.
    limit: usize,
}

#[derive(Default)]
pub(crate) struct Progress {
    /// The stamp of the process that waits for the command.
    pub(crate) runner: String,
    pub(crate) pid: Option<u32>,
    pub(crate) status: Option<i32>,
    /// When the controller first heard of its runner, and of its status.
    pub(crate) began: Option<Instant>,
    pub(crate) ended: Option<Instant>,
    /// Stdout and stderr.
    pub(crate) streams: [StreamProgress; 2],
}

#[derive(Default)]
pub(crate) struct StreamProgress {
    /// Whether its drain has stopped keeping what it reads.
    pub(crate) cut: bool,
    /// Whether nothing holds its pipe any more.
    drained: bool,
    /// What was sent unasked.
    pub(crate) sent: Vec<u8>,
    pub(crate) is_whole_file: bool,
}

impl RunningProcesses {
    pub(crate) fn new(limit: usize) -> Self {
        Self { processes: Mutex::default(), limit }
    }

    pub(crate) fn add(&self, id: &str) -> watch::Receiver<Progress> {
        let (sender, receiver) = watch::channel(Progress::default());
        self.processes.lock().insert(id.to_owned(), sender);
        receiver
    }

    pub(crate) fn remove(&self, id: &str) {
        self.processes.lock().remove(id);
    }

    /// Takes in `ID KEY VALUE`. `None` if that is malformed.
    pub(crate) fn update(&self, frame: &[u8]) -> Option<()> {
        let (id, update) = first_word(frame)?;
        let mut understood = Some(());
        if let Some(process) = self.processes.lock().get(id) {
            process.send_modify(|progress| understood = progress.apply(update, self.limit));
        }
        understood
    }
}

impl Progress {
    /// Whether nothing more will be kept of either stream.
    pub(crate) fn is_drained(&self) -> bool {
        self.streams.iter().all(|stream| stream.drained)
    }

    fn apply(&mut self, update: &[u8], limit: usize) -> Option<()> {
        match first_word(update)? {
            ("runner", stamp) => {
                self.runner = parse(stamp)?;
                self.began.get_or_insert_with(Instant::now);
            }
            ("pid", pid) => self.pid = Some(parse(pid)?),
            ("exit", status) => {
                self.status = Some(parse(status)?);
                self.ended.get_or_insert_with(Instant::now);
            }
            (key, rest) => match first_word(rest)? {
                ("1", value) => self.streams[0].apply(key, value, limit)?,
                ("2", value) => self.streams[1].apply(key, value, limit)?,
                _ => return None,
            },
        }
        Some(())
    }
}

impl StreamProgress {
    fn apply(&mut self, key: &str, value: &[u8], limit: usize) -> Option<()> {
        match key {
            "cut" => self.cut = true,
            "drained" => self.drained = true,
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
