//! Changing the static grains that a host keeps in its file.

use std::path::Path;

use push_compiler::{traverse, yaml};
use push_value::{Map, Value};

use crate::edit::{Draft, Permissions, WriteOptions, edit_with};
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::host::grains::IDENTITY_GRAINS;
use crate::host::grains::basics::{STATIC_GRAINS, parse_static};
use crate::result::Error;

/// A grain, or a key somewhere below one.
#[derive(Clone)]
pub(crate) struct GrainPath {
    grain: String,
    below: Vec<String>,
}

impl GrainPath {
    pub(crate) fn new(path: &str, delimiter: &str) -> Self {
        let mut keys =
            path.split(if delimiter.is_empty() { ":" } else { delimiter }).map(String::from);
        Self { grain: keys.next().unwrap_or_default(), below: keys.collect() }
    }

    pub(crate) fn get(&self, facts: &Facts) -> Result<Option<Value>, PlanError> {
        let step = |value: Value, key: &String| traverse(&value, key, "\0").cloned();
        Ok(facts.grain(&self.grain)?.and_then(|grain| self.below.iter().try_fold(grain, step)))
    }

    /// Stores `value` here, or with `None` removes the key. Only with `force` does a plain value on
    /// the way make room for a mapping. Gives the whole grain as it then is.
    pub(crate) async fn set(
        &self,
        host: &Host,
        value: Option<Value>,
        force: bool,
    ) -> Result<Map, Error> {
        let old = host.grains().fetch(&self.grain).await?;
        let new = replaced(old, &self.below, value, force)?;
        store_grain(host, &self.grain, new.clone()).await?;
        Ok(Map::from_iter([(&self.grain, new)]))
    }
}

fn replaced(
    old: Option<Value>,
    keys: &[String],
    value: Option<Value>,
    force: bool,
) -> Result<Option<Value>, Error> {
    let Some((key, below)) = keys.split_first() else {
        return Ok(value);
    };
    let put = |mut map: Map, value| {
        match replaced(map.get(&**key).cloned(), below, value, force)? {
            Some(new) => map.set(key, new),
            None => drop(map.shift_remove(&**key)),
        }
        Ok::<_, Error>(Value::from(map))
    };
    Ok(Some(match old {
        Some(Value::Map(map)) => put(map, value)?,
        Some(Value::List(mut items)) => {
            let has_key = |item: &Value| {
                item.as_str() == Some(key)
                    || item.as_map().is_some_and(|map| map.contains_key(&**key))
            };
            match items.iter_mut().find(|item| has_key(item)) {
                Some(item) => *item = put(item.as_map().cloned().unwrap_or_default(), value)?,
                None => items.push(put(Map::new(), value)?),
            }
            items.into()
        }
        Some(plain) if !force && plain.as_str() != Some(key) => {
            return Err(Error::Failed(format!(
                "what should hold `{key}` is {}; `force: True` would replace it",
                plain.kind()
            )));
        }
        _ => put(Map::new(), value)?,
    }))
}

/// Writes one grain to the host's file, or removes it, and reads the grains again.
pub(crate) async fn store_grain(
    host: &Host,
    name: &str,
    value: Option<Value>,
) -> Result<(), Error> {
    if IDENTITY_GRAINS.contains(&name) || host.grains().from_roster.contains_key(name) {
        return Err(Error::Failed(format!(
            "the roster sets the grain `{name}`, which hides any that the host stores"
        )));
    }
    let edits = |facts: &Facts| {
        let path = Path::new(STATIC_GRAINS);
        let old = facts.content(path)?.unwrap_or_default();
        let mut stored = parse_static(&String::from_utf8_lossy(&old)).map_err(PlanError::failed)?;
        match &value {
            Some(value) => stored.set(name, value.clone()),
            None => drop(stored.shift_remove(name)),
        }
        let style = yaml::Style { sort_keys: true, ..yaml::Style::default() };
        let text = yaml::dump(&stored.into(), &style).map_err(PlanError::failed)?;
        let makedirs = Some(Permissions::default());
        let options = WriteOptions { makedirs, hide_diff: true, ..WriteOptions::default() };
        let mut draft = Draft::new(facts);
        draft.write(&facts.real_path(path)?, text.into(), &options)?;
        Ok((draft.into_edits().map_err(PlanError::Failed)?, ()))
    };
    edit_with(host, edits).await?;
    host.reload_grains().await
}
