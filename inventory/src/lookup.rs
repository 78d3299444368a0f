//! Paths into nested data, such as `ip_interfaces:eth0:0`.

use push_value::{Map, Value};

/// Follows `path`, split at `delimiter`. In a list, a step is a key of a mapping in it, or an index.
pub fn traverse<'a>(data: &'a Value, path: &str, delimiter: &str) -> Option<&'a Value> {
    path.split(delimiter).try_fold(data, step)
}

pub(crate) fn step<'a>(data: &'a Value, key: &str) -> Option<&'a Value> {
    let items = match data {
        Value::Map(map) => return member(map, key),
        Value::List(items) => items,
        _ => return None,
    };
    let mut maps = items.iter().filter_map(Value::as_map);
    let Ok(index) = key.parse::<i64>() else {
        return maps.find_map(|map| map.get(key));
    };
    maps.find_map(|map| map.get(&Value::from(index))).or_else(|| {
        let start = if index < 0 { items.len() } else { 0 };
        items.get(start.checked_add_signed(index.try_into().ok()?)?)
    })
}

/// A path is text, but the key that it names may have been read as a number or a boolean.
pub(crate) fn member<'a>(map: &'a Map, key: &str) -> Option<&'a Value> {
    map.get(key).or_else(|| {
        map.get(&match key {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                false.into()
            }
            "None" | "null" | "~" => Value::Null,
            _ if key.contains('.') => Value::Float(key.parse().ok()?),
            _ => Value::Int(key.parse().ok()?),
        })
    })
}
