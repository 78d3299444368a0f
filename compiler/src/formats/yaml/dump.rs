//! Writing YAML as Salt does. Text that YAML 1.1 would read as something else is quoted.

use std::borrow::Cow;

use push_value::Value;

use super::emitter::{Emitter, Event, Scalar};
use super::stays_text;
use crate::formats::base64_text::base64_lines;
use crate::formats::serializers::entries;

/// PyYAML's options. The default is block style, with keys in their own order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    /// With `None`, a collection is in flow style if it holds only scalars.
    pub flow: Option<bool>,
    pub sort_keys: bool,
    pub allow_unicode: bool,
    pub indent: i32,
    /// Where to fold lines. Negative means nowhere.
    pub width: i32,
    pub explicit_start: bool,
    pub explicit_end: bool,
    /// For every scalar, instead of as little as each needs.
    pub quotes: Option<Quotes>,
    /// Put all but the simplest text between double quotes.
    pub cautious: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            flow: Some(false),
            sort_keys: false,
            allow_unicode: true,
            indent: 2,
            width: 80,
            explicit_start: false,
            explicit_end: false,
            quotes: None,
            cautious: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quotes {
    Single,
    Double,
    /// A block that starts with `|`.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the value is too large to write as YAML")]
pub struct DumpError;

/// One document, with its final newline.
pub fn dump(value: &Value, style: &Style) -> Result<String, DumpError> {
    let mut emitter = Emitter::new(style);
    emitter.emit(Event::StreamStart)?;
    emitter.emit(Event::DocumentStart { explicit: style.explicit_start })?;
    write(&mut emitter, value, style)?;
    emitter.emit(Event::DocumentEnd { explicit: style.explicit_end })?;
    emitter.into_text()
}

/// One document that readers of YAML 1.1 and 1.2 take alike. No text spans lines.
pub fn dump_portable(value: &Value) -> Result<String, DumpError> {
    dump(value, &Style { width: -1, cautious: true, ..Style::default() })
}

/// One quoted scalar, never folded.
pub(crate) fn quote(text: &str, quotes: Quotes, allow_unicode: bool) -> Result<String, DumpError> {
    let style = Style { allow_unicode, width: -1, quotes: Some(quotes), ..Style::default() };
    Ok(dump(&text.into(), &style)?.trim_end().to_owned())
}

fn write(emitter: &mut Emitter, value: &Value, style: &Style) -> Result<(), DumpError> {
    let is_plain = |value: &Value| {
        style.quotes.is_none() && !matches!(value, Value::List(_) | Value::Map(_) | Value::Bytes(_))
    };
    let tag = match value {
        Value::List(items) => {
            let flow = style.flow.unwrap_or_else(|| items.iter().all(is_plain));
            emitter.emit(Event::ListStart { flow })?;
            items.iter().try_for_each(|item| write(emitter, item, style))?;
            return emitter.emit(Event::ListEnd);
        }
        Value::Map(map) => {
            let flow = style.flow.unwrap_or_else(|| map.keys().chain(map.values()).all(is_plain));
            emitter.emit(Event::MapStart { flow })?;
            for (key, value) in entries(map, style.sort_keys) {
                write(emitter, key, style)?;
                write(emitter, value, style)?;
            }
            return emitter.emit(Event::MapEnd);
        }
        Value::Null => c"tag:yaml.org,2002:null",
        Value::Bool(_) => c"tag:yaml.org,2002:bool",
        Value::Int(_) => c"tag:yaml.org,2002:int",
        Value::Float(_) => c"tag:yaml.org,2002:float",
        Value::Str(_) => c"tag:yaml.org,2002:str",
        Value::Bytes(_) => c"tag:yaml.org,2002:binary",
    };
    let (implicit, quotes) = match value {
        Value::Str(text) if style.cautious && !is_simple(text) => {
            ((false, true), Some(Quotes::Double))
        }
        Value::Str(text) => ((stays_text(text) && !is_timestamp(text), true), style.quotes),
        Value::Bytes(_) => ((false, false), Some(Quotes::Literal)),
        _ => ((true, false), style.quotes),
    };
    emitter.emit(Event::Scalar(Scalar { text: &spell(value), tag, implicit, quotes }))
}

/// A scalar's text, before any quoting.
pub(crate) fn spell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Str(text) => text.into(),
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::Bytes(bytes) => base64_lines(bytes).into(),
        Value::Float(number) if !number.is_finite() => {
            value.to_string().replace("inf", ".inf").replace("nan", ".nan").into()
        }
        Value::Float(_) if !value.to_string().contains('.') => {
            value.to_string().replace('e', ".0e").into()
        }
        other => other.to_string().into(),
    }
}

/// Words and paths that no reader retypes. Some take `y` for true, and `1e3` for a number.
fn is_simple(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./|@".contains(c))
        && !["y", "n"].contains(&&*text.to_lowercase())
        && stays_text(&text.to_lowercase())
}

/// Dates and times, which Salt reads as text but other readers do not.
pub(super) fn is_timestamp(text: &str) -> bool {
    const TIMESTAMP: &str = r"(?a)(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)\Z";
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.get(4..5) == Some("-")
        && crate::formats::regex::Regex::new(TIMESTAMP, Default::default())
            .is_ok_and(|regex| matches!(regex.match_start(text), Ok(Some(_))))
}
