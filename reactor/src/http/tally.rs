//! Counting requests by how they ended.

use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A flood of refusals must not flood the log too.
const LOG_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Tally(Mutex<BTreeMap<&'static str, Count>>);

#[derive(Default)]
struct Count {
    total: u64,
    logged: Option<Instant>,
}

impl Tally {
    /// Gives the total so far, if it is time to log this outcome again.
    pub(super) fn count(&self, outcome: &'static str) -> Option<u64> {
        let mut counts = self.lock();
        let count = counts.entry(outcome).or_default();
        count.total += 1;
        count.logged.is_none_or(|logged| logged.elapsed() >= LOG_EVERY).then(|| {
            count.logged = Some(Instant::now());
            count.total
        })
    }

    pub(super) fn totals(&self) -> Vec<(&'static str, u64)> {
        self.lock().iter().map(|(outcome, count)| (*outcome, count.total)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<&'static str, Count>> {
        self.0.lock()
    }
}
