//! The state of the queue, for people and as data.

use std::time::Duration;

use push_executor::{Map, Value, map};
use push_store::{QueueStats, ReactionState};

/// The queue at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    pub stats: QueueStats,
    pub worker_threads: u32,
    /// 0 for no bound.
    pub worker_hwm: u32,
    /// Those that are alive.
    pub reactors: Vec<ReactorStatus>,
    /// The running and the queued reactions, in the order of their events.
    pub waiting: Vec<Reaction>,
    pub failures: Vec<Reaction>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReactorStatus {
    /// Its machine and process.
    pub name: String,
    pub worker_threads: u32,
    pub running: usize,
    /// Why it starts no reaction at present.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reaction {
    pub id: i64,
    pub state: ReactionState,
    /// For how long it has been in that state.
    pub age: Duration,
    /// The event's place in the stream.
    pub event: i64,
    pub tag: String,
    /// This and the next three are known once it has been rendered.
    pub file: Option<String>,
    /// Its ID in that file.
    pub name: Option<String>,
    pub function: Option<String>,
    pub job: Option<String>,
    /// While it is queued or running.
    pub waits_for: Option<String>,
    /// Why it failed.
    pub reason: Option<String>,
}

impl Status {
    /// What `push reactor status --out json` prints.
    pub fn to_map(&self) -> Map {
        let reactions = |all: &[Reaction]| all.iter().map(Reaction::to_map).collect::<Value>();
        let reactor = |reactor: &ReactorStatus| {
            map! {
                "name" => &reactor.name,
                "reactor_worker_threads" => reactor.worker_threads,
                "running" => reactor.running,
                "trouble" => reactor.trouble.clone(),
            }
        };
        let mut map = stats_to_map(&self.stats);
        map.extend(map! {
            "reactor_worker_threads" => self.worker_threads,
            "reactor_worker_hwm" => self.worker_hwm,
            "reactors" => self.reactors.iter().map(reactor).collect::<Value>(),
            "waiting" => reactions(&self.waiting),
            "failures" => reactions(&self.failures),
        });
        map
    }
}

impl Reaction {
    pub fn to_map(&self) -> Map {
        map! {
            "id" => self.id,
            "state" => self.state.keyword(),
            "seconds" => seconds(self.age),
            "event" => self.event,
            "tag" => &self.tag,
            "file" => self.file.clone(),
            "name" => self.name.clone(),
            "function" => self.function.clone(),
            "job" => self.job.clone(),
            "waits_for" => self.waits_for.clone(),
            "reason" => self.reason.clone(),
        }
    }
}

pub(crate) fn stats_to_map(stats: &QueueStats) -> Map {
    map! {
        "queued" => stats.queued,
        "running" => stats.running,
        "done" => stats.done,
        "failed" => stats.failed,
        "ignored" => stats.ignored,
        "dismissed" => stats.dismissed,
        "oldest_wait" => seconds(stats.oldest_wait),
        "events" => map! {
            "accepted" => stats.accepted,
            "merged" => stats.merged,
            "refused" => stats.refused,
        },
    }
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
