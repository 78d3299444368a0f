//! The secrets that a pillar file spells out, found without rendering it.

use push_compiler::yaml;
use push_value::Value;

use super::{SecretKeys, assignments, shapes};

/// Whether only compiling it tells all its values.
pub(super) fn is_computed(text: &str) -> bool {
    text.starts_with("#!") || assignments::is_computed(text.as_bytes())
}

pub(super) fn literals(text: &str, keys: &SecretKeys) -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    match (!assignments::is_computed(text.as_bytes())).then(|| yaml::load(text)) {
        Some(Ok(Value::Map(data))) => keys.collect(&data, &mut found),
        _ => found.extend(by_line(text, keys).into_iter().map(Vec::from)),
    }
    found.retain(|value| !assignments::is_placeholder(value));
    found
}

/// For a template, and for YAML that does not parse.
fn by_line<'a>(text: &'a str, keys: &SecretKeys) -> Vec<&'a [u8]> {
    let shaped = shapes::find(text.as_bytes(), keys).into_iter().map(|it| &text.as_bytes()[it]);
    let mut found: Vec<_> = shaped.filter(|it| !assignments::is_computed(it)).collect();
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
            false => is_nested && !keys.is_setting(unquoted(key), value.as_bytes()),
        };
        found.extend(is_wanted.then_some(value.as_bytes()));
    }
    found
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
