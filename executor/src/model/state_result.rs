use std::time::{Duration, SystemTime};

use push_compiler::Place;
use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::Verdict;

/// In the comment or a warning of a state whose result a dry run cannot tell.
pub const DECIDED_AT_APPLY: &str = "decided at apply";

/// What one state did on one host.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StateResult {
    /// Salt's key for it: `file_|-ID_|-NAME_|-managed`.
    pub tag: String,
    /// The key that it stands under in its SLS.
    pub id: String,
    /// The name of that SLS, such as `nginx.config`.
    pub sls: String,
    /// Such as `file.managed`.
    pub function: String,
    /// Its `name` argument, or else its id.
    #[serde(with = "push_value::exact")]
    pub name: Value,
    /// Where the state is declared.
    pub place: Place,
    /// `None` for a change that a dry run foresees.
    pub result: Option<bool>,
    /// What it changed, or would, in the shape that Salt gives.
    #[serde(with = "push_value::exact")]
    pub changes: Map,
    /// For people.
    pub comment: String,
    /// Remarks that do not affect the result.
    pub warnings: Vec<String>,
    /// By the controller's clock.
    pub started: SystemTime,
    /// States that share a request share its time.
    pub duration: Duration,
    /// Its place in the order in which the host's states started, from 0.
    pub run_number: usize,
}

impl StateResult {
    /// A change that a dry run foresees counts as one.
    pub fn verdict(&self) -> Verdict {
        match self.result {
            Some(false) => Verdict::Failed,
            Some(true) if self.changes.is_empty() => Verdict::Succeeded,
            Some(true) | None => Verdict::Changed,
        }
    }
}
