//! What a state reports, and why something asked of a host has no result.

mod error;

use push_value::Map;
use serde::{Deserialize, Serialize};

pub use error::{Error, Stale};

/// What a state reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateReturn {
    /// `None` for a change that was only predicted.
    pub result: Option<bool>,
    #[serde(with = "push_value::exact")]
    pub changes: Map,
    pub comment: String,
    pub warnings: Vec<String>,
}

impl StateReturn {
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::changed(comment, Map::new())
    }

    pub fn changed(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: Some(true), changes, comment: comment.into(), warnings: Vec::new() }
    }

    pub fn pending(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: None, ..Self::changed(comment, changes) }
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::unchanged(comment) }
    }

    #[must_use]
    pub fn with_changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }

    /// Adds what a later part of the same state reports. A failure of either part stands.
    pub(crate) fn merge(&mut self, later: Self) {
        if self.result != Some(false) {
            self.result = later.result;
        }
        if !self.comment.is_empty() && !later.comment.is_empty() {
            self.comment.push('\n');
        }
        self.comment += &later.comment;
        self.changes.extend(later.changes);
        self.warnings.extend(later.warnings);
    }
}
