use indexmap::IndexMap;
use push_value::{Map, Value};

use super::TargetError;

/// Named targets, as in the `nodegroups` setting of a Salt master.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nodegroups(IndexMap<String, Vec<String>>);

impl Nodegroups {
    /// Each value is a compound expression, a list of its words, or a list of ids.
    pub fn from_map(groups: &Map) -> Result<Self, TargetError> {
        let read = |(name, value): (&Value, &Value)| {
            let words = match value {
                Value::Str(text) => text.split_whitespace().map(String::from).collect(),
                Value::List(items) => items.iter().map(Value::to_string).collect(),
                _ => {
                    let message = format!("the nodegroup '{name}' must be text or a list");
                    return Err(TargetError::Malformed(message));
                }
            };
            Ok((name.to_string(), words))
        };
        groups.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn from_members(groups: IndexMap<&str, Vec<&str>>) -> Self {
        let list =
            |(name, ids): (&str, Vec<_>)| (name.into(), vec![format!("L@{}", ids.join(","))]);
        Self(groups.into_iter().map(list).collect())
    }

    /// Adds groups, which replace those of the same name.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn words(&self, name: &str) -> Option<&[String]> {
        self.0.get(name).map(Vec::as_slice)
    }
}
