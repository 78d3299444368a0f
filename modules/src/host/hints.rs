//! Which calls a host's templates are likely to make, so that they can be asked together: those of
//! the last run, or else those of a speculative render. A hint says only what to ask. Every answer
//! comes from the host.

use parking_lot::Mutex;
use push_compiler::{Call, HostError};
use push_value::{Map, Value};

use super::Host;

/// No more are kept, or asked at once.
const MOST_CALLS: usize = 500;

/// Calls that only read, in rows. Nothing that may change the host came between those of one row.
pub type CallHints = Vec<Vec<(String, Call)>>;

#[derive(Default)]
pub(super) struct Hints {
    earlier: Mutex<CallHints>,
    made: Mutex<CallHints>,
}

impl Hints {
    pub(super) fn are_missing(&self) -> bool {
        self.earlier.lock().is_empty()
    }

    /// The calls that followed this one. Each row is given once.
    pub(super) fn take_row(&self, call: &(String, Call)) -> Vec<(String, Call)> {
        let mut rows = self.earlier.lock();
        let row = rows.iter().position(|row| row.contains(call)).map(|index| rows.remove(index));
        row.into_iter()
            .flatten()
            .skip_while(|other| other != call)
            .skip(1)
            .take(MOST_CALLS)
            .collect()
    }

    pub(super) fn add_row(&self, row: Vec<(String, Call)>) {
        let mut rows = self.made.lock();
        if !row.is_empty() && rows.iter().map(Vec::len).sum::<usize>() + row.len() <= MOST_CALLS {
            rows.push(row);
        }
    }
}

impl Host {
    pub fn set_call_hints(&self, hints: CallHints) {
        *self.per_run::<Hints>().earlier.lock() = hints;
    }

    /// Those for the next run.
    pub fn call_hints(&self) -> CallHints {
        self.per_run::<Hints>().made.lock().clone()
    }
}

/// Stands in for the host in a speculative render. It notes each call and makes none.
pub(super) struct CallFinder {
    host: Host,
    rows: Mutex<CallHints>,
}

impl CallFinder {
    pub(super) fn new(host: &Host) -> Self {
        Self { host: host.clone(), rows: Mutex::default() }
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
        let (mut rows, own) = (self.rows.lock(), (function.to_owned(), call));
        match (self.host.resolver().is_repeatable(function), rows.last_mut()) {
            (true, Some(row)) if row.len() >= MOST_CALLS || row.contains(&own) => {}
            (true, Some(row)) => row.push(own),
            (true, None) => rows.push(vec![own]),
            (false, Some(_)) => rows.push(Vec::new()),
            // Most likely there is nothing to find, and no hint would spare the next run the search.
            (false, None) => return Err(HostError::WouldWait),
        }
        Ok(Map::new().into())
    }

    fn render_in_python(&self, _: &Map) -> Option<Result<Value, HostError>> {
        Some(Err(HostError::WouldWait))
    }
}
