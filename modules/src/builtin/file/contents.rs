//! A file's content given in the state itself, or taken from pillar or grains.

use push_compiler::traverse;
use push_value::Value;

use super::{Encoding, Templating};
use crate::args::{Arguments, items};
use crate::facts::{Facts, PlanError, Template};
use crate::fs::Content;

pub(super) struct Contents {
    origin: Origin,
    delimiter: String,
    ends_with_newline: bool,
    allow_empty: bool,
    encoding: Option<Encoding>,
}

enum Origin {
    Given(Value),
    Pillar(Vec<String>),
    Grains(Vec<String>),
}

impl Contents {
    pub(super) fn parse(arguments: &mut Arguments) -> Option<Self> {
        let given = arguments.value("contents", "The content: a text, or a list of lines.");
        reject_null_items(arguments, "contents");
        reject_printed_null(arguments, "contents");
        let pillar =
            arguments.list("contents_pillar", "The pillar key, or keys, to take the content from.");
        let grains =
            arguments.list("contents_grains", "The grain, or grains, to take the content from.");
        let delimiter = arguments
            .text("contents_delimiter", "What parts the levels of such a key. By default `:`.");
        let ends_with_newline =
            arguments.flag("contents_newline", "End the content with a newline. On by default.");
        let allow_empty = arguments.flag("allow_empty", "Accept empty content. On by default.");
        let encoding = Encoding::parse(arguments);
        let mut origins = [
            given.cloned().map(Origin::Given),
            (!pillar.is_empty()).then_some(Origin::Pillar(pillar)),
            (!grains.is_empty()).then_some(Origin::Grains(grains)),
        ]
        .into_iter()
        .flatten();
        let origin = origins.next()?;
        if origins.next().is_some() || arguments.peek("source").is_some_and(Value::is_truthy) {
            arguments.reject(
                "contents",
                "give only one of `source`, `contents`, `contents_pillar` and `contents_grains`",
            );
        }
        Some(Self {
            origin,
            delimiter: delimiter.unwrap_or_else(|| ":".to_owned()),
            ends_with_newline: ends_with_newline.unwrap_or(true),
            allow_empty: allow_empty.unwrap_or(true),
            encoding,
        })
    }

    pub(super) fn content(
        &self,
        facts: &Facts,
        name: &str,
        templating: Option<&Templating>,
    ) -> Result<Content, PlanError> {
        let value = self.value(facts)?;
        if !self.allow_empty && !value.is_truthy() {
            return Err(PlanError::failed("the content is empty, and `allow_empty` is off"));
        }
        let text = match value {
            Value::Bytes(bytes) => match String::from_utf8(bytes) {
                Ok(text) => self.lines(&text.into()),
                Err(binary) if templating.is_none() => return Ok(binary.into_bytes().into()),
                Err(_) => return Err(PlanError::failed("binary content cannot be a template")),
            },
            Value::List(lines) if lines.is_empty() => {
                return Err(PlanError::failed("the content is an empty list"));
            }
            value => self.lines(&value),
        };
        let content = match templating {
            Some(templating) => {
                templating.render(facts, Template::Text(text.into()), name, None)?
            }
            None => text.into(),
        };
        match self.encoding {
            Some(encoding) => Ok(encoding.encode(&facts.bytes_of(&content)?)?.into()),
            None => Ok(content),
        }
    }

    fn lines(&self, value: &Value) -> String {
        let mut text = String::new();
        for part in items(value) {
            for line in part.to_string().replace("\r\n", "\n").split_terminator(['\n', '\r']) {
                text.extend([line, "\n"]);
            }
        }
        if !self.ends_with_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        text
    }

    fn value(&self, facts: &Facts) -> Result<Value, PlanError> {
        let host = facts.host();
        let (what, keys) = match &self.origin {
            Origin::Given(value) => return Ok(value.clone()),
            Origin::Pillar(keys) => ("pillar key", keys),
            Origin::Grains(keys) => ("grain", keys),
        };
        let look_up = |key: &String| {
            let (top, below) = key
                .split_once(&self.delimiter)
                .map_or((key.as_str(), None), |(top, below)| (top, Some(below)));
            let top = match self.origin {
                Origin::Grains(_) => facts.grain(top)?,
                _ => host.renderer().pillar().get(top).cloned(),
            };
            let found = top.and_then(|top| match below {
                Some(below) => traverse(&top, below, &self.delimiter).cloned(),
                None => Some(top),
            });
            match found {
                None => Err(PlanError::failed(format!("there is no {what} `{key}`"))),
                Some(value) if items(&value).iter().any(Value::is_null) => Err(PlanError::failed(
                    format!("the {what} `{key}` holds a null in place of content"),
                )),
                Some(value) => Ok(value),
            }
        };
        match keys.as_slice() {
            [key] => look_up(key),
            keys => {
                Ok(itertools::join(keys.iter().map(look_up).collect::<Result<Vec<_>, _>>()?, "\n")
                    .into())
            }
        }
    }
}

/// Rejects a list or mapping of texts with a null among them, which would be written as `None`.
pub(crate) fn reject_null_items(arguments: &mut Arguments, name: &'static str) {
    if arguments.peek(name).is_some_and(holds_null) {
        arguments.reject(name, format!("`{name}` holds a null; write '' for an empty text"));
    }
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(holds_null),
        Value::Map(map) => map.values().any(holds_null),
        value => value.is_null(),
    }
}

/// Rejects what `{{ value }}` leaves of a null: Jinja prints it as `None`, which YAML takes for text.
pub(super) fn reject_printed_null(arguments: &mut Arguments, name: &'static str) {
    let text = arguments.peek(name).and_then(Value::as_str);
    if text.is_some_and(|text| text.trim() == "None") {
        let reason = format!("`{name}` is `None`, which is how a template prints a null");
        arguments.reject(name, reason);
    }
}
