//! Reading JSON with exact numbers. serde_json checks the text, but it rounds an integer of more than
//! 64 bits and the last digit of some floats, and it does not say where a value stands.

use std::ops::Range;

use push_value::{Map, Value};
use serde_json::Error;

use crate::formats::serializers::outline::{Member, Outline, Parsed};

pub fn load(text: &str) -> Result<Value, Error> {
    let value = serde_json::from_str(text)?;
    if !has_float(&value) {
        return Ok(value);
    }
    let mut reader = Reader::new(text);
    let (value, _) = reader.value()?;
    match reader.too_long {
        Some(number) => Err(Error::io(std::io::Error::other(format!(
            "{number} is not a number that fits in 128 bits: quote it"
        )))),
        None => Ok(value),
    }
}

pub(crate) fn outline(text: &str) -> Result<Parsed, Error> {
    serde_json::from_str::<Value>(text)?;
    let mut reader = Reader::new(text);
    let (value, outline) = reader.value()?;
    Ok(Parsed { value, outline, has_own_spellings: reader.has_own_spellings })
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(has_float),
        Value::Map(map) => map.values().any(has_float),
        value => matches!(value, Value::Float(_)),
    }
}

/// Walks a text that is known to be valid, and of bounded depth.
struct Reader<'t> {
    text: &'t str,
    at: usize,
    has_own_spellings: bool,
    too_long: Option<&'t str>,
}

impl<'t> Reader<'t> {
    fn new(text: &'t str) -> Self {
        Self { text, at: 0, has_own_spellings: false, too_long: None }
    }

    fn value(&mut self) -> Result<(Value, Outline), Error> {
        let span = self.token();
        let is_list = match &self.text[span.clone()] {
            "[" => true,
            "{" => false,
            token => return Ok((self.scalar(token)?, Outline::scalar(span))),
        };
        let (mut members, mut entries) = (Vec::new(), Map::new());
        while !self.rest().starts_with([']', '}']) {
            let (key, head) = match is_list {
                true => (members.len().into(), self.at..self.at),
                false => self.value().map(|(key, outline)| (key, outline.span))?,
            };
            let (value, outline) = self.value()?;
            entries.insert(key.clone(), value);
            members.push(Member { key, head, value: outline });
        }
        let value = match is_list {
            true => entries.into_iter().map(|(_, item)| item).collect(),
            false => entries.into(),
        };
        Ok((value, Outline { span: span.start..self.token().end, is_flow: true, members }))
    }

    fn scalar(&mut self, token: &'t str) -> Result<Value, Error> {
        if !token.starts_with(|c| matches!(c, '-' | '0'..='9')) {
            return serde_json::from_str(token);
        }
        let number = match token.contains(['.', 'e', 'E']) {
            true => token.parse().ok().map(Value::Float),
            false => token.parse().ok().map(Value::Int),
        };
        self.has_own_spellings |= number.as_ref().is_none_or(|number| number.to_string() != token);
        self.too_long = self.too_long.or(number.is_none().then_some(token));
        Ok(number.unwrap_or_else(|| token.into()))
    }

    /// The text from the next token on.
    fn rest(&mut self) -> &'t str {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.at = self.text.len() - rest.len();
        rest
    }

    fn token(&mut self) -> Range<usize> {
        let rest = self.rest();
        let mut is_escaped = false;
        let closes = |c| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        let length = match rest.strip_prefix('"') {
            Some(string) => string.find(closes).map(|end| end + 2),
            None if rest.starts_with(['[', ']', '{', '}']) => Some(1),
            None => rest.find([' ', '\t', '\r', '\n', ',', ']', '}']),
        };
        let start = self.at;
        self.at += length.unwrap_or(rest.len());
        start..self.at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_exact_or_refused() {
        let text = r#"{"a\"": [18446744073709551617, 0.30000000000000004, {}], "\\": "1, ]"}"#;
        assert_eq!(crate::formats::json::dump(&load(text).unwrap(), &Default::default()), text);
        assert!(load(&"9".repeat(40)).unwrap_err().to_string().contains("128 bits"));
    }
}
