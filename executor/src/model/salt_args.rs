//! Arguments as they are typed after `salt-ssh`: YAML values, and `key=value`.

use push_compiler::{Call, yaml};
use push_value::Value;

pub(crate) fn parse(words: &[String]) -> Call {
    let mut call = Call::default();
    for word in words {
        match keyword(word) {
            Some((key, text)) => call.kwargs.set(key, value(text)),
            None => call.args.push(value(word)),
        }
    }
    call
}

/// As a minion reads the arguments that it is sent: text of the form `key=value` is a keyword.
pub(crate) fn with_keywords(mut call: Call) -> Call {
    call.args.retain(|argument| {
        let pair = argument.as_str().and_then(keyword);
        pair.map(|(key, text)| call.kwargs.set(key, value(text))).is_none()
    });
    call
}

pub(crate) fn keyword(word: &str) -> Option<(&str, &str)> {
    let (key, text) = word.split_once('=')?;
    let is_name = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    // `a==b` is a comparison in somebody's command, and several lines are somebody's script.
    let is_value =
        !text.starts_with('=') && !text.strip_suffix('\n').unwrap_or(text).contains('\n');
    (is_name && is_value).then_some((key, text))
}

/// Reads a word as YAML, unless that would lose part of what was typed.
fn value(word: &str) -> Value {
    let trimmed = word.trim();
    let is_grouped_digits =
        word.contains('_') && trimmed.chars().all(|c| c.is_ascii_digit() || c == '_');
    let is_markup = matches!(trimmed, "" | "---" | "..." | "|" | "!");
    if is_grouped_digits || is_markup || word.contains(['\t', '\r', '\n']) {
        return word.into();
    }
    match yaml::load(word) {
        _ if word == "None" => Value::Null,
        Ok(Value::Str(_) | Value::Null) if word.contains('#') => word.into(),
        Ok(Value::Map(_)) if !word.starts_with('{') => word.into(),
        Ok(Value::List(_)) if !word.starts_with('[') => word.into(),
        Ok(Value::Bytes(_)) | Err(_) => word.into(),
        Ok(value) => value,
    }
}

#[cfg(test)]
mod tests {
    /// The right-hand sides are what Salt's `parse_input` gives.
    #[test]
    fn words_mean_what_they_mean_to_salt() {
        let cases = [
            ("12", "[12] {}"),
            ("1_000", "['1_000'] {}"),
            ("yes", "[True] {}"),
            ("None", "[None] {}"),
            ("", "[''] {}"),
            ("|", "['|'] {}"),
            ("*", "['*'] {}"),
            ("'quoted'", "['quoted'] {}"),
            ("echo a: b", "['echo a: b'] {}"),
            ("- item", "['- item'] {}"),
            ("ls # all", "['ls # all'] {}"),
            ("[1, two]", "[[1, 'two']] {}"),
            ("[ -e x ] && ls", "['[ -e x ] && ls'] {}"),
            ("pillar={a: {b: 1}}", "[] {'pillar': {'a': {'b': 1}}}"),
            ("a.b-c=x=y", "[] {'a.b-c': 'x=y'}"),
            ("key=", "[] {'key': ''}"),
            ("a==b", "['a==b'] {}"),
            ("1a=b", "['1a=b'] {}"),
            ("echo a=b", "['echo a=b'] {}"),
            ("a=1\necho $a", r"['a=1\necho $a'] {}"),
        ];
        for (word, meaning) in cases {
            let call = super::parse(&[word.to_owned()]);
            let (args, kwargs) = (super::Value::from(call.args), super::Value::from(call.kwargs));
            assert_eq!(format!("{args} {kwargs}"), meaning, "{word}");
        }
    }
}
