//! Salt's `xml` filter: scalars are attributes, and dicts and lists are elements.

use crate::python::{Arguments, Python, Result, Value, View, fail, limits};

pub(super) fn filter(call: Arguments) -> Result {
    let value = call.only()?;
    let root = match value.value()?.as_dict() {
        Some(dict) => dict.pairs()?.pop().filter(|(_, content)| content.as_list().is_none()),
        None => None,
    };
    let (name, content) =
        root.ok_or_else(|| fail("xml needs a dict with the root element in it"))?;
    let mut text = "<?xml version=\"1.0\" ?>\n".to_owned();
    element(&name.text()?, &content, "", &mut text)?;
    Ok(Value::from_safe_string(text))
}

fn escape(value: &Value) -> Result<String> {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    Ok(entities
        .iter()
        .fold(value.text()?.into_owned(), |text, (c, entity)| text.replace(*c, entity)))
}

fn element(name: &str, content: &Value, margin: &str, text: &mut String) -> Result<()> {
    limits::check_text(text.len())?;
    let pairs = match content.view() {
        View::Dict(dict) => dict.pairs()?,
        View::List(items) => {
            return items
                .iter()
                .try_for_each(|item| limits::nested(|| element(name, &item, margin, text)));
        }
        _ => {
            text.push_str(&format!("{margin}<{name}>{}</{name}>\n", escape(content)?));
            return Ok(());
        }
    };
    let (children, attributes): (Vec<_>, Vec<_>) =
        pairs.iter().partition(|(_, value)| matches!(value.view(), View::Dict(_) | View::List(_)));
    text.push_str(&format!("{margin}<{name}"));
    for (key, value) in attributes {
        text.push_str(&format!(" {}=\"{}\"", key.text()?, escape(value)?));
    }
    if children.is_empty() {
        text.push_str("/>\n");
        return Ok(());
    }
    text.push_str(">\n");
    for (key, child) in children {
        limits::nested(|| element(&key.text()?, child, &format!("{margin} "), text))?;
    }
    text.push_str(&format!("{margin}</{name}>\n"));
    Ok(())
}
