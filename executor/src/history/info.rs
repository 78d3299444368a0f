//! What the store says of a job, without its results.

use std::time::{Duration, SystemTime};

use push_modules::Provenance;
use push_store::JobRow;
use push_value::Map;

use super::stored::{Header, decode};
use crate::model::{Error, Exit, Job, JobId};

/// A job in the store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobInfo {
    /// Its name in the store.
    pub id: JobId,
    /// Without its pillar, and without a function's or a single state's arguments.
    pub job: Job,
    /// When it was read.
    pub status: JobStatus,
    /// How many hosts its target may mean.
    pub hosts: usize,
    /// The user, the machine and the process.
    pub started_by: String,
    /// Who ran it, from which commit, and in which CI run.
    pub provenance: Provenance,
    /// Its pillar overrides, redacted.
    pub pillar: Map,
    /// By the clock of the controller that started it.
    pub started: SystemTime,
    /// By the clock of the controller that ended it.
    pub ended: Option<SystemTime>,
    pub(super) controller: Option<String>,
}

/// Whether a job is over, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobStatus {
    /// Its controller is alive.
    Running,
    /// Its controller died, or could not record its end.
    Dead,
    /// Every host has its report.
    Ended(Exit),
}

impl JobStatus {
    /// The spelling in JSON.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Dead => "dead",
            Self::Ended(Exit::Success) => "succeeded",
            Self::Ended(Exit::Interrupted) => "interrupted",
            Self::Ended(Exit::Changed) => "drift",
            Self::Ended(_) => "failed",
        }
    }
}

impl JobInfo {
    pub(super) fn read(row: JobRow, is_alive: bool) -> Result<Self, Error> {
        let id = JobId::try_from(row.id)?;
        let Header { job, hosts, started_by, provenance, pillar, .. } = decode(&id, &row.header)?;
        let status = match row.exit_status {
            Some(status) => JobStatus::Ended(Exit::from_status(status)),
            None if is_alive => JobStatus::Running,
            None => JobStatus::Dead,
        };
        let time = |milliseconds: i64| {
            SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds.unsigned_abs())
        };
        let (started, ended) = (time(row.started), row.ended.map(time));
        Ok(Self {
            id,
            job,
            status,
            hosts,
            started_by,
            provenance,
            pillar,
            started,
            ended,
            controller: row.controller,
        })
    }
}
