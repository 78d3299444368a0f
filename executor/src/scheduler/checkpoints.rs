//! A state run's pages in its visit's [`Journal`].

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use push_modules::{Controls, Host, StateReturn};
use push_transport::Error;
use push_value::Map;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ParsedGraph;
use super::results::{Timing, as_shown};
use crate::history::Journal;

/// Has no pages for a job that cannot be resumed.
pub(super) struct Checkpoints<'j> {
    journal: Option<&'j Journal<'j>>,
    /// By chunk.
    keys: Vec<String>,
}

/// What is known of one state.
#[derive(Clone)]
pub(super) struct StateCheckpoint<'j> {
    journal: &'j Journal<'j>,
    key: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    result: Option<bool>,
    #[serde(with = "push_value::exact")]
    changes: Map,
    comment: String,
    warnings: Vec<String>,
    ran: bool,
    started: SystemTime,
    duration: Duration,
}

impl<'j> Checkpoints<'j> {
    /// A state's name is no part of its key, since a time stamp in it would differ on resuming.
    /// Keys are digests because an id may hold a secret.
    pub(super) fn new(journal: Option<&'j Journal<'j>>, parsed: &ParsedGraph) -> Self {
        let mut namesakes: HashMap<_, u32> = HashMap::new();
        let chunks = journal.map_or(&[][..], |_| parsed.graph.chunks());
        let keys = chunks.iter().map(|chunk| {
            let state = format!("{}\0{}\0{}", chunk.sls, chunk.id, chunk.state);
            let digest = hex::encode(&Sha256::digest(&state)[..12]);
            format!("{digest}.{}", namesakes.entry(state).and_modify(|n| *n += 1).or_default())
        });
        Self { journal, keys: keys.collect() }
    }

    pub(super) fn state(&self, chunk: usize) -> Option<StateCheckpoint<'j>> {
        Some(StateCheckpoint { journal: self.journal?, key: self.keys[chunk].clone() })
    }

    pub(super) fn listener(&self, chunk: usize) -> Option<StateCheckpoint<'j>> {
        Some(StateCheckpoint {
            journal: self.journal?,
            key: format!("{}.listen", self.keys[chunk]),
        })
    }
}

impl StateCheckpoint<'_> {
    /// Its outcome under an earlier controller, and whether its requisites let it run.
    pub(super) fn load(&self) -> Option<(StateReturn, bool, Timing)> {
        let Stored { result, changes, comment, warnings, ran, started, duration } =
            self.journal.result(&self.key)?;
        Some((
            StateReturn { result, changes, comment, warnings },
            ran,
            Timing { started, duration },
        ))
    }

    pub(super) fn save(
        &self,
        controls: &Controls,
        outcome: &StateReturn,
        ran: bool,
        timing: Timing,
    ) {
        let StateReturn { result, changes, comment, warnings } =
            self.journal.secrets().state_outcome(as_shown(controls, outcome.clone()));
        let Timing { started, duration } = timing;
        let kept = Stored { result, changes, comment, warnings, ran, started, duration };
        self.journal.finish(&self.key, &kept);
    }

    pub(super) fn has_begun(&self) -> bool {
        self.journal.has_begun(&self.key)
    }

    pub(super) fn has_begun_attempt(&self, attempt: u32) -> bool {
        self.journal.begun(&self.key, attempt).is_some()
    }

    /// The host to act on.
    pub(super) async fn begin(&self, host: &Host, attempt: u32) -> Result<Host, Error> {
        Ok(host.within(&self.journal.begin(host.session(), &self.key, attempt).await?))
    }
}
