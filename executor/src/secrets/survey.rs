//! The secrets that a pillar file spells out, found without rendering it.

use push_compiler::yaml;
use push_value::Value;

use super::{SecretKeys, assignments};

pub(super) fn literals(text: &str, keys: &SecretKeys) -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    match (!assignments::is_computed(text.as_bytes())).then(|| yaml::load(text)) {
        Some(Ok(Value::Map(data))) => keys.collect(&data, &mut found),
        _ => found.extend(by_line(text, keys).into_iter().map(Vec::from)),
    }
    found.retain(|value| !is_placeholder(value));
    found
}

/// For a template, and for YAML that does not parse.
fn by_line<'a>(text: &'a str, keys: &SecretKeys) -> Vec<&'a [u8]> {
    let mut found = Vec::new();
    // The indentation of the secret key that the line is under.
    let mut secret_above = None;
    for line in text.lines() {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let values = assignments::literals(line, keys).into_iter();
        found.extend(values.map(|value| &line.as_bytes()[value]));
        if content.starts_with('{') {
            continue;
        }
        let item = content.trim_start_matches("- ");
        let indentation = line.trim_end().len() - item.len();
        secret_above = secret_above.filter(|above| indentation > *above);
        let (key, value) = match item.split_once(": ") {
            Some(pair) => pair,
            None => item.strip_suffix(':').map_or(("", item), |key| (key, "")),
        };
        let is_nested = secret_above.is_some();
        secret_above =
            secret_above.or_else(|| keys.is_secret(unquoted(key)).then_some(indentation));
        let value = unquoted(value);
        let is_wanted = match assignments::is_computed(value.as_bytes()) || value.contains("%}") {
            // It is not the value, but an error would quote what it spells out of it.
            true => secret_above.is_some() && !(value.starts_with('{') && value.ends_with('}')),
            false => is_nested,
        };
        found.extend(is_wanted.then_some(value.as_bytes()));
    }
    found
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

/// What only stands for a value, or for the lack of one.
fn is_placeholder(value: &[u8]) -> bool {
    let words = ["true", "false", "null", "none", "~", "|", ">", "{}", "[]"];
    words.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
        || value.starts_with(b"-----BEGIN PGP MESSAGE-----")
}
