use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;

use super::Value;

/// A mapping in insertion order. Look keys up by `&str` or by `&Value`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(Box<IndexMap<Value, Value>>);

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }
}

/// Builds a [`Map`] from keys and values of mixed types: `map! { "old" => "", "new" => 2 }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as FromIterator<($crate::Value, $crate::Value)>>::from_iter([
            $(($crate::Value::from($key), $crate::Value::from($value))),*
        ])
    };
}

/// Equal mappings may differ in order, so only the size is hashed.
impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
    }
}

impl Deref for Map {
    type Target = IndexMap<Value, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(k, v)| (k.into(), v.into()));
        Self(Box::new(entries.collect()))
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use crate::value::Value;

    #[test]
    fn keys_that_python_holds_equal_are_one_key() {
        let map = map! { 1 => "int", true => "bool", 1.0 => "float", "1" => "text" };
        assert_eq!(map.len(), 2);
        assert_eq!(map.get(&Value::Int(1)), Some(&"float".into()));
        assert_eq!(map.get("1"), Some(&"text".into()));
    }
}
