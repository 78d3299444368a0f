//! Dicts, which may fetch their entries only when they are asked for.

use std::collections::HashSet;
use std::fmt::{self, Debug, Formatter};
use std::hash::{Hash, Hasher};
use std::mem;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object};
use parking_lot::{Mutex, MutexGuard};

use super::{Python, Result, Shape, Value, View, equal, limits};

/// Salt reads SLS and pillar into `OrderedDict`s, the only dicts that `|yaml` does not sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyOrder {
    Plain,
    Kept,
}

/// Where a lazy dict gets its entries.
pub(crate) trait Source: Send + Sync {
    fn name(&self) -> &'static str;
    fn get(&self, key: &Value) -> Result<Option<Value>>;
    fn all(&self) -> Result<Vec<(Value, Value)>>;
    /// The keys that cost nothing to list, for suggestions.
    fn known_keys(&self) -> Vec<Value>;
}

pub(crate) struct Dict {
    order: KeyOrder,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    entries: IndexMap<Key, Value>,
    /// While there is one, `entries` holds only what has been looked up.
    source: Option<Arc<dyn Source>>,
}

impl Dict {
    pub(crate) fn new(order: KeyOrder) -> Self {
        let state = Mutex::default();
        Self { order, state }
    }

    pub(crate) fn empty() -> Value {
        Value::from_object(Self::new(KeyOrder::Plain))
    }

    pub(crate) fn lazy(order: KeyOrder, source: impl Source + 'static) -> Self {
        let dict = Self::new(order);
        dict.lock().source = Some(Arc::new(source));
        dict
    }

    pub(crate) fn with(
        order: KeyOrder,
        pairs: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>,
    ) -> Result {
        let dict = Self::new(order);
        for (key, value) in pairs {
            dict.insert(key.into(), value.into())?;
        }
        Ok(Value::from_object(dict))
    }

    pub(crate) fn of(
        pairs: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>,
    ) -> Result {
        Self::with(KeyOrder::Plain, pairs)
    }

    pub(crate) fn order(&self) -> KeyOrder {
        self.order
    }

    pub(super) fn name(&self) -> &'static str {
        self.lock().source.as_ref().map_or("the dict", |it| it.name())
    }

    pub(super) fn known_keys(&self) -> Vec<Value> {
        let state = self.lock();
        let fetched = state.entries.keys().map(|key| key.0.clone());
        fetched.chain(state.source.iter().flat_map(|it| it.known_keys())).collect()
    }

    pub(crate) fn get(&self, key: &Value) -> Result<Option<Value>> {
        let key = Key::new(key.clone())?;
        let state = self.lock();
        let source = match (state.entries.get(&key), &state.source) {
            (None, Some(source)) => Arc::clone(source),
            (found, _) => return Ok(found.cloned()),
        };
        drop(state);
        let found = source.get(&key.0)?;
        Ok(found.map(|value| self.lock().entries.entry(key).or_insert(value).clone()))
    }

    pub(crate) fn insert(&self, key: Value, value: Value) -> Result<()> {
        let key = Key::new(key)?;
        limits::spend_on_items(3)?;
        self.filled()?.entries.insert(key, value);
        Ok(())
    }

    pub(crate) fn remove(&self, key: &Value) -> Result<Option<Value>> {
        let key = Key::new(key.clone())?;
        limits::spend(self.len()?)?;
        Ok(self.lock().entries.shift_remove(&key))
    }

    pub(super) fn pop(&self) -> Result<Option<(Value, Value)>> {
        Ok(self.filled()?.entries.pop().map(|(key, value)| (key.0, value)))
    }

    pub(super) fn clear(&self) {
        *self.lock() = State::default();
    }

    pub(crate) fn len(&self) -> Result<usize> {
        Ok(self.filled()?.entries.len())
    }

    pub(crate) fn keys(&self) -> Result<Vec<Value>> {
        limits::collect(self.filled()?.entries.keys().map(|key| key.0.clone()))
    }

    pub(crate) fn pairs(&self) -> Result<Vec<(Value, Value)>> {
        let state = self.filled()?;
        limits::spend_on_items(state.entries.len())?;
        Ok(state.entries.iter().map(|(key, value)| (key.0.clone(), value.clone())).collect())
    }

    pub(crate) fn copy(&self) -> Result {
        Self::with(self.order, self.pairs()?)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    fn filled(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.lock();
        let Some(source) = state.source.clone() else {
            return Ok(state);
        };
        drop(state);
        let all = source.all()?.into_iter();
        let mut entries: IndexMap<_, _> = all.map(|(key, value)| (Key(key), value)).collect();
        let mut state = self.lock();
        // What was looked up earlier may have been changed since.
        entries.extend(mem::take(&mut state.entries));
        *state = State { entries, source: None };
        Ok(state)
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        let state = mem::take(&mut *self.lock());
        limits::with_stack(|| drop(state));
    }
}

impl Debug for Dict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("{...}")
    }
}

/// minijinja itself only tests a dict's truth and spreads it into keyword arguments, and the
/// rewritten template has fetched the entries by then.
impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get(key).ok()?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys().unwrap_or_default())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.len().is_ok_and(|length| length > 0)
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        self.fmt(f)
    }
}

/// A value that cannot change, compared and hashed as Python does it.
struct Key(Value);

impl Key {
    fn new(value: Value) -> Result<Self> {
        match value.view() {
            View::List(items) if items.shape().is_tuple() => {
                limits::nested(|| items.iter().try_for_each(|item| Self::new(item).map(drop)))?;
            }
            View::Undefined | View::List(_) | View::Dict(_) => {
                return Err(value.unexpected("a key"));
            }
            _ => {}
        }
        Ok(Self(value))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.view(), other.0.view()) {
            (View::Str(left), View::Str(right)) => left == right,
            _ => equal(&self.0, &other.0).unwrap_or(false),
        }
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.view() {
            View::Str(text) => text.hash(state),
            View::Bytes(bytes) => bytes.hash(state),
            View::List(items) => items.iter().for_each(|item| Self(item).hash(state)),
            // Adding zero turns -0.0 into 0.0.
            other => other.number().map(|it| (it + 0.0).to_bits()).hash(state),
        }
    }
}

impl Shape {
    /// Keeps the first of each group of equal items.
    pub(crate) fn of_unique(self, items: Vec<Value>) -> Result {
        // Keys are never lists or dicts, whose locks are what clippy objects to.
        #[allow(clippy::mutable_key_type)]
        let mut keys = HashSet::new();
        let (mut kept, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let is_new = match Key::new(item.clone()) {
                Ok(key) => keys.insert(key),
                Err(_) if super::is_among(&item, others.iter().cloned())? => false,
                Err(_) => {
                    others.push(item.defined()?.clone());
                    true
                }
            };
            kept.extend(is_new.then_some(item));
        }
        Ok(self.of(kept))
    }
}
