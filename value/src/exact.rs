//! JSON from which a value comes back as it was, for `#[serde(with = "push_value::exact")]`.
//!
//! What JSON has no place for is an object with one key: `$bytes`, `$float`, `$int` or `$map`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserialize, Deserializer, Error};
use serde::ser::{Serialize, Serializer};

use crate::value::{Map, Value};

/// A type that is made of values.
pub trait Exact: Sized {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
    /// `None` if `json` is not what `write` gives.
    fn read(json: Value) -> Option<Self>;
}

pub fn serialize<S: Serializer>(value: &impl Exact, serializer: S) -> Result<S::Ok, S::Error> {
    value.write(serializer)
}

pub fn deserialize<'de, T: Exact, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::read(Value::deserialize(deserializer)?).ok_or_else(|| Error::custom("a damaged value"))
}

struct Written<'a, T>(&'a T);

impl<T: Exact> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}

impl Exact for Value {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Int(number) if i64::try_from(*number).is_err() => {
                serializer.collect_map([("$int", number.to_string())])
            }
            Self::Float(number) => serializer.collect_map([("$float", format!("{number:?}"))]),
            Self::Bytes(bytes) => {
                serializer.collect_map([("$bytes", BASE64_STANDARD.encode(bytes))])
            }
            Self::List(items) => items.write(serializer),
            Self::Map(map) => map.write(serializer),
            plain => plain.serialize(serializer),
        }
    }

    fn read(json: Value) -> Option<Self> {
        match json {
            Self::List(_) => Vec::read(json).map(Self::List),
            Self::Map(mut map) if map.keys().any(|key| !is_plain(key)) => {
                let (tag, content) = map.pop()?;
                match (tag.as_str()?, content) {
                    ("$int", Self::Str(text)) => text.parse().ok().map(Self::Int),
                    ("$float", Self::Str(text)) => text.parse().ok().map(Self::Float),
                    ("$bytes", Self::Str(text)) => {
                        BASE64_STANDARD.decode(text).ok().map(Self::Bytes)
                    }
                    ("$map", pairs) => {
                        let pair =
                            |pair: Vec<Value>| <[Value; 2]>::try_from(pair).ok().map(Into::into);
                        let pairs = Vec::read(pairs)?.into_iter().map(pair);
                        pairs
                            .collect::<Option<Vec<(Value, Value)>>>()
                            .map(|it| Self::Map(Map::from_iter(it)))
                    }
                    _ => None,
                }
            }
            Self::Map(map) => {
                let entries = map.into_iter().map(|(key, value)| Some((key, Self::read(value)?)));
                entries.collect::<Option<_>>().map(Self::Map)
            }
            plain => Some(plain),
        }
    }
}

fn is_plain(key: &Value) -> bool {
    key.as_str().is_some_and(|key| !key.starts_with('$'))
}

impl Exact for Map {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pairs = self.iter().map(|(key, value)| (Written(key), Written(value)));
        match self.keys().all(is_plain) {
            true => serializer.collect_map(pairs),
            false => serializer.collect_map([("$map", pairs.collect::<Vec<_>>())]),
        }
    }

    fn read(json: Value) -> Option<Self> {
        match Value::read(json)? {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }
}

impl<T: Exact> Exact for Vec<T> {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(Written))
    }

    fn read(json: Value) -> Option<Self> {
        let Value::List(items) = json else { return None };
        items.into_iter().map(T::read).collect()
    }
}

/// Output, which is text more often than not.
impl Exact for Vec<u8> {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // JSON takes six bytes for most control characters.
        let costly = self.iter().filter(|byte| **byte < b' ' && !b"\n\r\t".contains(byte)).count();
        match str::from_utf8(self) {
            Ok(text) if costly <= self.len() / 16 => serializer.serialize_str(text),
            _ => serializer.collect_map([("$bytes", BASE64_STANDARD.encode(self))]),
        }
    }

    fn read(json: Value) -> Option<Self> {
        match Value::read(json)? {
            Value::Str(text) => Some(text.into_bytes()),
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_plain_json_would_change_comes_back() {
        let value = Value::from(crate::map! {
            "keys" => crate::map! { 1 => "int", "1" => "text", Value::Null => vec![0.1, 1.0, f64::NAN] },
            "lookalike" => crate::map! { "$int" => "7" },
            "bytes" => vec![Value::Bytes(b"text".to_vec()), Value::Bytes(vec![0, 255])],
            "huge" => i128::MIN,
            "nul" => "\0",
        });
        let json = serde_json::to_string(&Written(&value)).unwrap();
        let read = Value::read(serde_json::from_str(&json).unwrap()).unwrap();
        assert_eq!(format!("{read:?}"), format!("{value:?}"));
    }
}
