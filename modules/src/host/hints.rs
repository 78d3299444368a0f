//! Which calls a host's templates made last time, so that this run can ask them together. A hint
//! says only what to ask: every answer comes from the host.

use parking_lot::Mutex;
use push_compiler::Call;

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
        if row.len() > 1 && rows.iter().map(Vec::len).sum::<usize>() + row.len() <= MOST_CALLS {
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
