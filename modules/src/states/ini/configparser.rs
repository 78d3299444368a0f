//! Data as Python's `configparser` keeps it, for `file.serialize`.

use push_value::{Map, Value};

use super::document::Document;

const DEFAULT: &str = "DEFAULT";

pub(crate) fn write(data: &Value) -> Result<String, String> {
    let wrong_shape = || "an INI file's data must be sections, each a mapping".to_owned();
    let mut sections: Vec<_> = data.as_map().ok_or_else(wrong_shape)?.iter().collect();
    sections.sort_by_key(|(name, _)| name.as_str() != Some(DEFAULT));
    let mut text = String::new();
    for (name, options) in sections {
        text += &format!("[{name}]\n");
        for (key, value) in options.as_map().ok_or_else(wrong_shape)? {
            let (key, value) = (key.to_string().to_lowercase(), value.to_string());
            text += &format!("{key} = {}\n", value.replace('\n', "\n\t"));
        }
        text.push('\n');
    }
    Ok(text)
}

pub(crate) fn read(text: &str) -> Map {
    let document = Document::parse(text, "=");
    let option = |(key, value): (Value, Value)| {
        let value = itertools::join(value.to_string().lines().map(str::trim), "\n");
        (key.to_string().to_lowercase(), value)
    };
    let section = |name: String| {
        let options: Map = document.options(&name).into_iter().map(option).collect();
        (name, options)
    };
    document.section_names().into_iter().map(section).collect()
}
