//! Data as Python's `configparser` keeps it, for `file.serialize`.

use push_value::Value;

use super::document::Document;

const DEFAULT: &str = "DEFAULT";

/// A section's name, and its keys with their values.
type Section = (String, Vec<(String, String)>);

pub(crate) fn write(data: &Value) -> Result<String, String> {
    let mut text = String::new();
    for (name, options) in sections(data)? {
        text += &format!("[{name}]\n");
        text.extend(options.iter().map(|(key, value)| format!("{key} = {value}\n")));
        text.push('\n');
    }
    Ok(text)
}

/// `text` with the options of `data` set in it.
pub(crate) fn merge(text: &str, data: &Value) -> Result<String, String> {
    let mut document = Document::parse_with_any(text, &["=", ":"]);
    let lines = |value: &str| itertools::join(value.lines().map(str::trim), "\n");
    for (name, options) in sections(data)? {
        document.add_section(&name);
        let present = document.options(&name);
        for (key, value) in options {
            // Keys are not case-sensitive, so the file may spell this one differently.
            let old = present.iter().find(|(other, _)| other.to_string().to_lowercase() == key);
            if old.is_none_or(|(_, old)| lines(&old.to_string()) != lines(&value)) {
                document.set(&name, &old.map_or(key, |(own, _)| own.to_string()), &value);
            }
        }
    }
    Ok(document.render(text))
}

fn sections(data: &Value) -> Result<Vec<Section>, String> {
    let wrong_shape = || "an INI file's data must be sections, each a mapping".to_owned();
    let option = |(key, value): (&Value, &Value)| match value {
        Value::Null => Err(format!("the option `{key}` is null; write '' for an empty value")),
        value => Ok((key.to_string().to_lowercase(), value.to_string().replace('\n', "\n\t"))),
    };
    let mut sections = Vec::new();
    for (name, options) in data.as_map().ok_or_else(wrong_shape)? {
        let options = options.as_map().ok_or_else(wrong_shape)?.iter().map(option);
        sections.push((name.to_string(), options.collect::<Result<_, _>>()?));
    }
    sections.sort_by_key(|(name, _): &Section| name != DEFAULT);
    Ok(sections)
}
