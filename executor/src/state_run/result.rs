use std::time::{Duration, SystemTime};

use push_compiler::Place;
use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

/// What one state did on one host.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StateResult {
    /// Salt's key for it: `file_|-ID_|-NAME_|-managed`.
    pub tag: String,
    pub id: String,
    pub sls: String,
    /// Such as `file.managed`.
    pub function: String,
    #[serde(with = "push_value::exact")]
    pub name: Value,
    /// Where the state is declared.
    pub place: Place,
    /// `None` for a change that a dry run foresees.
    pub result: Option<bool>,
    #[serde(with = "push_value::exact")]
    pub changes: Map,
    pub comment: String,
    pub warnings: Vec<String>,
    pub started: SystemTime,
    /// States that share a request share its time.
    pub duration: Duration,
    /// Its place in the order in which the host's states started, from 0.
    pub run_number: usize,
}
