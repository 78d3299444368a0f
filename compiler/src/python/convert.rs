//! Between plain data and the shared, mutable values of templates.

use push_value::{Map, Value as Data};

use super::{Dict, KeyOrder, Python, Result, Shape, Value, View, limits, sort_by_key};

pub(crate) fn from_data(data: &Data, order: KeyOrder) -> Result {
    Ok(match data {
        Data::Null => Value::from(()),
        Data::Bool(flag) => Value::from(*flag),
        Data::Int(number) => {
            i64::try_from(*number).map_or_else(|_| Value::from(*number), Value::from)
        }
        Data::Float(number) => Value::from(*number),
        Data::Str(text) => limits::spend(text.len()).map(|()| Value::from(text.as_str()))?,
        Data::Bytes(bytes) => Value::from_bytes(bytes.clone()),
        Data::List(items) => {
            limits::spend_on_items(items.len())?;
            Shape::List
                .of(limits::nested(|| items.iter().map(|item| from_data(item, order)).collect())?)
        }
        Data::Map(map) => Dict::with(order, pairs_from_data(map, order)?)?,
    })
}

pub(crate) fn pairs_from_data(map: &Map, order: KeyOrder) -> Result<Vec<(Value, Value)>> {
    let thaw_key = |key: &Data| match key {
        Data::List(_) => Ok(Shape::Tuple.of(from_data(key, order)?.items()?)),
        _ => from_data(key, order),
    };
    limits::nested(|| {
        map.iter().map(|(key, value)| Ok((thaw_key(key)?, from_data(value, order)?))).collect()
    })
}

pub(crate) fn to_data(value: &Value) -> Result<Data> {
    to_sorted_data(value, |_| false)
}

/// Freezes a value, sorting the keys of the dicts that `sorts` picks.
pub(crate) fn to_sorted_data(value: &Value, sorts: fn(&Dict) -> bool) -> Result<Data> {
    Ok(match value.view() {
        View::None => Data::Null,
        View::Bool(flag) => Data::Bool(flag),
        View::Int(number) => Data::Int(number),
        View::Float(number) => Data::Float(number),
        View::Str(text) => limits::spend(text.len()).map(|()| text.into())?,
        View::Bytes(bytes) => limits::spend(bytes.len()).map(|()| Data::Bytes(bytes.to_vec()))?,
        View::List(items) => limits::nested(|| {
            items.snapshot()?.iter().map(|item| to_sorted_data(item, sorts)).collect()
        })?,
        View::Dict(dict) => Data::Map(limits::nested(|| {
            let mut pairs = dict.pairs()?;
            limits::spend_on_items(2 * pairs.len())?;
            if sorts(dict) {
                // Keys of mixed types stay as they are, as in PyYAML.
                pairs =
                    sort_by_key(pairs.clone(), false, |(key, _)| Ok(key.clone())).unwrap_or(pairs);
            }
            pairs
                .iter()
                .map(|(key, value)| Ok((to_data(key)?, to_sorted_data(value, sorts)?)))
                .collect()
        })?),
        View::Undefined | View::Other => return Err(value.unexpected("plain data")),
    })
}

pub(crate) fn deep_copy(value: &Value) -> Result {
    match value.view() {
        View::List(items) => limits::nested(|| {
            let copies = items.snapshot()?.iter().map(deep_copy).collect::<Result<_>>()?;
            Ok(items.shape().of(copies))
        }),
        View::Dict(dict) => limits::nested(|| {
            let copies =
                dict.pairs()?.into_iter().map(|(key, value)| Ok((key, deep_copy(&value)?)));
            Dict::with(dict.order(), copies.collect::<Result<Vec<_>>>()?)
        }),
        _ => Ok(value.clone()),
    }
}
