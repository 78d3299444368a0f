//! Python's spelling of values.

use std::borrow::Cow;

use super::{Dict, List, Python, Result, Shape, Value, View, fail, limits, to_data};
use crate::formats::yaml;

/// Python's `repr()`.
pub(crate) fn repr(value: &Value) -> Result<String> {
    ReprWriter::spell(value, false)
}

/// What `{{ value }}` prints. Salt double-quotes a dict's strings if they have line breaks or tabs,
/// so that YAML reads them back unchanged.
pub(crate) fn printed(value: &Value) -> Result<Cow<'_, str>> {
    match value.view() {
        View::List(_) | View::Dict(_) => ReprWriter::spell(value, true).map(Cow::Owned),
        _ => value.text(),
    }
}

struct ReprWriter {
    text: String,
    for_yaml: bool,
}

impl ReprWriter {
    fn spell(value: &Value, for_yaml: bool) -> Result<String> {
        let mut speller = Self { text: String::new(), for_yaml };
        speller.value(value)?;
        Ok(speller.text)
    }

    fn push(&mut self, text: &str) -> Result<()> {
        limits::check_text(self.text.len() + text.len())?;
        limits::spend(8 * text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        match value.view() {
            View::Undefined => self.push("Undefined"),
            View::List(items) => limits::nested(|| self.list(items)),
            View::Dict(dict) => limits::nested(|| self.dict(dict)),
            View::Other => self.push(&value.to_string()),
            _ => self.push(&to_data(value)?.repr().to_string()),
        }
    }

    fn list(&mut self, items: &List) -> Result<()> {
        let (open, close): (Cow<str>, _) = match items.shape() {
            Shape::List | Shape::Generator => ("[".into(), "]"),
            Shape::Tuple | Shape::Group => ("(".into(), if items.len() == 1 { ",)" } else { ")" }),
            Shape::Set if items.len() == 0 => return self.push("set()"),
            Shape::Set => ("{".into(), "}"),
            Shape::DictView(name) => (format!("dict_{name}([").into(), "])"),
            Shape::Range { start, stop, step: 1 } => {
                return self.push(&format!("range({start}, {stop})"));
            }
            Shape::Range { start, stop, step } => {
                return self.push(&format!("range({start}, {stop}, {step})"));
            }
        };
        self.push(&open)?;
        for (index, item) in items.iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " })?;
            self.value(&item)?;
        }
        self.push(close)
    }

    fn dict(&mut self, dict: &Dict) -> Result<()> {
        self.push("{")?;
        for (index, (key, value)) in dict.pairs()?.iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " })?;
            self.value(key)?;
            self.push(": ")?;
            match value.view() {
                View::Str(text) if self.for_yaml && text.contains(['\n', '\r', '\t']) => {
                    self.push(&yaml::quote(text, yaml::Quotes::Double, true).map_err(fail)?)?;
                }
                View::Undefined if self.for_yaml => self.push(&value.text()?)?,
                _ => self.value(value)?,
            }
        }
        self.push("}")
    }
}
