use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

/// A cache that works each value out once, however many threads ask for it at the same moment.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The value, if it has been worked out.
    pub(crate) fn peek(&self, key: &K) -> Option<V> {
        let cells = self.0.lock();
        cells.get(key)?.get().cloned()
    }

    /// All that has been worked out, in no order.
    pub(crate) fn entries(&self) -> Vec<(K, V)>
    where
        K: Clone,
    {
        let cells = self.0.lock();
        cells.iter().filter_map(|(key, cell)| Some((key.clone(), cell.get()?.clone()))).collect()
    }

    pub(crate) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let mut cells = self.0.lock();
        let cell = Arc::clone(cells.entry(key).or_default());
        drop(cells);
        cell.get_or_init(compute).clone()
    }
}
