//! The `a:b:c` paths that Salt's functions take.

use super::{KeyOrder, Python, Result, Value, View, from_data, limits, strings};
use crate::formats::yaml;

/// Salt's `traverse_dict_and_list`.
pub(crate) fn traverse(data: &Value, path: &Value, delimiter: &str) -> Result<Option<Value>> {
    let steps = match path.view() {
        View::Str(path) => limits::collect(path.split(delimiter))?,
        View::Int(_) => vec![path.clone()],
        _ => path.items()?,
    };
    let mut current = data.clone();
    for step in steps {
        match descend(&current, &step)? {
            Some(next) => current = next,
            None => return Ok(None),
        }
    }
    Ok(Some(current))
}

pub(crate) fn descend(owner: &Value, step: &Value) -> Result<Option<Value>> {
    match owner.defined()?.view() {
        View::Dict(dict) => match (dict.get(step)?, step.as_str()) {
            (None, Some(text)) if let Some(key) = yaml::typed_scalar(text) => {
                dict.get(&from_data(&key, KeyOrder::Plain)?)
            }
            (found, _) => Ok(found),
        },
        View::List(items) => {
            let index =
                step.view().whole_number().or_else(|| strings::parse_int(step.as_str()?, 10));
            let key = index.map_or_else(|| step.clone(), Value::from);
            limits::spend(items.len())?;
            let embedded = items.iter().find_map(|item| item.as_dict()?.get(&key).transpose());
            Ok(embedded.transpose()?.or_else(|| items.at(index?)))
        }
        _ => Ok(None),
    }
}
