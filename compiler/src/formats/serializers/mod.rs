//! Salt's serializers, as `file.serialize` and `slsutil.serialize` use them.

mod document;
pub(crate) mod outline;

use push_value::{Map, Value};

pub use self::document::Document;
use super::{json, yaml};

const MAX_INDENT: i128 = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the serializer '{0}' is not supported: there are json and yaml")]
    Unknown(String),
    #[error("the {serializer} serializer does not support the option {name}={value}")]
    BadOption { serializer: &'static str, name: String, value: String },
    #[error("{0}")]
    Failed(String),
}

/// Writes `value` with no final newline. `options` are those of `json.dumps` or `yaml.dump`.
pub fn serialize(serializer: &str, value: &Value, options: &Map) -> Result<String, Error> {
    match serializer {
        "json" => Ok(json::dump(value, &json_style(options)?)),
        "yaml" => {
            let text = yaml::dump(value, &yaml_style(options)?)
                .map_err(|it| Error::Failed(it.to_string()))?;
            let trimmed = text.strip_suffix("\n...\n").or(text.strip_suffix('\n'));
            Ok(trimmed.unwrap_or(&text).to_owned())
        }
        other => Err(Error::Unknown(other.to_owned())),
    }
}

pub fn deserialize(serializer: &str, text: &str) -> Result<Value, Error> {
    match serializer {
        "json" => json::load(text).map_err(|error| Error::Failed(format!("bad JSON: {error}"))),
        "yaml" => yaml::load(text).map_err(|error| Error::Failed(format!("bad YAML: {error}"))),
        other => Err(Error::Unknown(other.to_owned())),
    }
}

fn bad_option(serializer: &'static str, name: &Value, value: &Value) -> Error {
    let (name, value) = (name.to_string(), value.repr().to_string());
    Error::BadOption { serializer, name, value }
}

pub(crate) fn json_style(options: &Map) -> Result<json::Style, Error> {
    let mut style = json::Style::default();
    for (name, value) in options {
        match (name.as_str().unwrap_or_default(), value) {
            ("indent" | "separators", Value::Null) => {}
            ("indent", Value::Int(width @ 0..=MAX_INDENT)) => {
                style.indent = Some(" ".repeat(*width as usize))
            }
            ("indent", Value::Bool(flag)) => style.indent = Some(" ".repeat((*flag).into())),
            ("indent", Value::Str(text)) if text.len() as i128 <= MAX_INDENT => {
                style.indent = Some(text.clone())
            }
            ("sort_keys", _) => style.sort_keys = value.is_truthy(),
            ("ensure_ascii", _) => style.ensure_ascii = value.is_truthy(),
            ("separators", Value::List(pair))
                if let [Value::Str(item), Value::Str(key)] = &pair[..] =>
            {
                style.separators = Some((item.clone(), key.clone()));
            }
            _ => return Err(bad_option("json", name, value)),
        }
    }
    Ok(style)
}

fn yaml_style(options: &Map) -> Result<yaml::Style, Error> {
    let mut style =
        yaml::Style { flow: None, sort_keys: true, allow_unicode: false, ..yaml::Style::default() };
    for (name, value) in options {
        let number = value.as_int().map(|it| it.clamp(-1, i32::MAX.into()) as i32);
        match (name.as_str().unwrap_or_default(), value.as_str(), number) {
            ("default_flow_style", ..) => {
                style.flow = (!value.is_null()).then(|| value.is_truthy())
            }
            ("sort_keys", ..) => style.sort_keys = value.is_truthy(),
            ("allow_unicode", ..) => style.allow_unicode = value.is_truthy(),
            ("explicit_start", ..) => style.explicit_start = value.is_truthy(),
            ("explicit_end", ..) => style.explicit_end = value.is_truthy(),
            ("indent", _, Some(width)) => style.indent = width,
            ("width", _, Some(width)) => style.width = width,
            ("default_style", Some("'"), _) => style.quotes = Some(yaml::Quotes::Single),
            ("default_style", Some("\""), _) => style.quotes = Some(yaml::Quotes::Double),
            ("default_style", Some("|"), _) => style.quotes = Some(yaml::Quotes::Literal),
            ("default_style" | "indent" | "width", ..) if !value.is_truthy() => {}
            _ => return Err(bad_option("yaml", name, value)),
        }
    }
    Ok(style)
}

/// A mapping's entries. They are sorted only if Python could: keys are all text or all numbers.
pub(crate) fn entries(map: &Map, sorted: bool) -> Vec<(&Value, &Value)> {
    let number = |key: &Value| match key {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    };
    let mut entries: Vec<_> = map.iter().collect();
    if sorted && map.keys().all(|key| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if sorted && map.keys().all(|key| number(key).is_some()) {
        entries.sort_by(|(a, _), (b, _)| {
            number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0))
        });
    }
    entries
}
