//! Lists, and the other sequences that differ from them mostly in how they print.

use std::fmt::{self, Debug, Formatter};
use std::mem;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use parking_lot::{Mutex, MutexGuard};

use super::{Result, Value, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    List,
    Tuple,
    /// A tuple from `groupby`, which also has the attributes `grouper` and `list`.
    Group,
    Set,
    /// The result of `keys()`, `values()` or `items()`, by that name.
    DictView(&'static str),
    Range {
        start: i64,
        stop: i64,
        step: i64,
    },
    /// What a filter such as `select` yields. As in Python, it is true even when empty.
    Generator,
}

impl Shape {
    pub(crate) fn of(self, items: Vec<Value>) -> Value {
        let items = Mutex::new(items);
        Value::from_object(List { shape: self, items })
    }

    pub(crate) fn is_tuple(self) -> bool {
        matches!(self, Self::Tuple | Self::Group)
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Result {
    Ok(Shape::List.of(limits::collect(items)?))
}

pub(crate) fn tuple(items: impl Into<Vec<Value>>) -> Value {
    Shape::Tuple.of(items.into())
}

pub(crate) struct List {
    shape: Shape,
    items: Mutex<Vec<Value>>,
}

impl List {
    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    /// The guard must not be held while looking into an item, which may be this very list.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Vec<Value>> {
        self.items.lock()
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().len()
    }

    pub(crate) fn get(&self, index: usize) -> Option<Value> {
        self.lock().get(index).cloned()
    }

    /// The item at an index that may count from the end.
    pub(crate) fn at(&self, index: i128) -> Option<Value> {
        self.get(position(index, self.len())?)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.get(index))
    }

    pub(crate) fn snapshot(&self) -> Result<Vec<Value>> {
        limits::spend_on_items(self.len())?;
        Ok(self.lock().clone())
    }
}

pub(super) fn position(index: i128, length: usize) -> Option<usize> {
    let index = if index < 0 { index + length as i128 } else { index };
    usize::try_from(index).ok().filter(|index| *index < length)
}

impl Drop for List {
    fn drop(&mut self) {
        let items = mem::take(&mut *self.lock());
        limits::with_stack(|| drop(items));
    }
}

impl Debug for List {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("[...]")
    }
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get(key.as_usize()?)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let list = Arc::clone(self);
        Enumerator::Iter(Box::new(Cursor { list, index: 0 }))
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.shape == Shape::Generator || self.len() > 0
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        self.fmt(f)
    }
}

/// Sees changes made to the list during the loop, as Python's iterator does.
struct Cursor {
    list: Arc<List>,
    index: usize,
}

impl Iterator for Cursor {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.index += 1;
        self.list.get(self.index - 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.list.len().saturating_sub(self.index);
        (left, Some(left))
    }
}
