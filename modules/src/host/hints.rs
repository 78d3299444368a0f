//! Which calls a host's templates are likely to make, so that they can be asked ahead: those of
//! the last run, or else those of a speculative render. A hint says only what to ask. Every answer
//! comes from the host.

use std::collections::HashMap;

use futures::future::join_all;
use parking_lot::Mutex;
use push_compiler::{Call, HostError};
use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::Host;

/// No more are kept, or asked at once.
const MOST_CALLS: usize = 500;

/// Calls that only read. Nothing that may change the host came between them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallRow {
    /// How often the host may have changed before them.
    changes_before: usize,
    pub calls: Vec<(String, Call)>,
}

pub type CallHints = Vec<CallRow>;

/// By [`question`].
pub(super) type Answers = HashMap<String, Value>;

pub(super) fn question(function: &str, call: &Call) -> String {
    Value::from(call.clone().into_details(function)).repr().to_string()
}

#[derive(Default)]
pub(super) struct Hints {
    earlier: CallHints,
    made: CallHints,
    changes: usize,
    /// To the first row, which was asked along with the grains.
    first_answers: Answers,
}

impl Hints {
    pub(super) fn new(earlier: CallHints, first_answers: Answers) -> Self {
        Self { earlier, first_answers, ..Self::default() }
    }

    pub(super) fn are_missing(&self) -> bool {
        self.earlier.is_empty()
    }

    pub(super) fn replace(&mut self, hints: CallHints) {
        self.earlier = hints;
    }

    /// A template may have changed the host, or the states are about to.
    pub(super) fn note_change(&mut self) {
        self.changes += 1;
        self.first_answers.clear();
    }

    pub(super) fn first_answer(&self, question: &str) -> Option<Value> {
        self.first_answers.get(question).cloned()
    }

    /// The calls that came next at this point.
    pub(super) fn next_row(&self) -> Vec<(String, Call)> {
        row_after(&self.earlier, self.changes).to_vec()
    }

    /// The calls that followed this one. Each row is given once.
    pub(super) fn take_row(&mut self, call: &(String, Call)) -> Vec<(String, Call)> {
        let rows = self.earlier.iter_mut().filter(|row| row.calls.contains(call));
        let nearest = rows.min_by_key(|row| row.changes_before.abs_diff(self.changes));
        let calls = nearest.map(|row| std::mem::take(&mut row.calls)).unwrap_or_default();
        calls.into_iter().skip_while(|other| other != call).skip(1).collect()
    }

    pub(super) fn add_row(&mut self, calls: Vec<(String, Call)>) {
        let kept: usize = self.made.iter().map(|row| row.calls.len()).sum();
        if !calls.is_empty() && kept + calls.len() <= MOST_CALLS {
            self.made.push(CallRow { changes_before: self.changes, calls });
        }
    }
}

pub(super) fn row_after(hints: &[CallRow], changes: usize) -> &[(String, Call)] {
    hints.iter().find(|row| row.changes_before == changes).map_or(&[], |row| &row.calls)
}

impl Host {
    /// Those for the next run.
    pub fn call_hints(&self) -> CallHints {
        self.hints.lock().made.clone()
    }

    /// For a host that may have changed since it was opened.
    pub fn forget_first_answers(&self) {
        self.hints.lock().first_answers.clear();
    }

    /// Makes the calls together. One that fails, or may be slow, is left for its turn.
    pub(super) async fn ask_ahead(&self, calls: &[(String, Call)]) -> Answers {
        let ask = async |(function, call): &(String, Call)| {
            // The others of `pkg` may refresh the package lists.
            let is_quick = !function.starts_with("pkg.") || function == "pkg.version";
            let is_harmless = is_quick && self.resolver.is_repeatable(function);
            let action = self.prepare(function, call.clone()).ok().filter(|_| is_harmless)?;
            let action = Some(action).filter(|it| it.only_asks() || !self.grains.are_unread())?;
            Some((question(function, call), action.run(self).await.ok()?.value))
        };
        join_all(calls.iter().take(MOST_CALLS).map(ask)).await.into_iter().flatten().collect()
    }
}

/// Stands in for the host in a speculative render. It notes each call and makes none.
pub(super) struct CallFinder {
    host: Host,
    rows: Mutex<CallHints>,
}

impl CallFinder {
    pub(super) fn new(host: &Host) -> Self {
        let first = CallRow { changes_before: host.hints.lock().changes, calls: Vec::new() };
        Self { host: host.clone(), rows: Mutex::new(vec![first]) }
    }

    pub(super) fn take_rows(&self) -> CallHints {
        std::mem::take(&mut self.rows.lock())
    }
}

impl push_compiler::Host for CallFinder {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        Ok(self.host.grains().get(name))
    }

    fn grains(&self) -> Result<Map, HostError> {
        Err(HostError::WouldWait)
    }

    /// An empty mapping is the answer that most uses bear.
    fn call(&self, function: &str, call: Call) -> Result<Value, HostError> {
        let mut rows = self.rows.lock();
        let has_found_some = rows.first().is_some_and(|row| !row.calls.is_empty());
        let row = rows.last_mut().ok_or(HostError::WouldWait)?;
        if self.host.resolver().is_repeatable(function) {
            let own = (function.to_owned(), call);
            if row.calls.len() < MOST_CALLS && !row.calls.contains(&own) {
                row.calls.push(own);
            }
        } else if !has_found_some {
            // Most likely there is nothing to find, and no hint would spare the next run the search.
            return Err(HostError::WouldWait);
        } else if !self.host.prepare(function, call).is_ok_and(|action| action.is_local()) {
            let changes_before = row.changes_before + 1;
            rows.push(CallRow { changes_before, calls: Vec::new() });
        }
        Ok(Map::new().into())
    }

    fn render_in_python(&self, _: &Map) -> Option<Result<Value, HostError>> {
        Some(Err(HostError::WouldWait))
    }
}
