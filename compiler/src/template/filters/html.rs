//! Filters for HTML, XML and URLs.

use itertools::Itertools;

use crate::template::python::strings::{self, escape_html, escaped};
use crate::template::python::{Arguments, Builtin, Python, Result, Value, View, fail, pairs_of};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("escape", |call| {
        escaped(call.only()?.value()?).map(Value::from_safe_string)
    }),
    ("e", |call| {
        escaped(call.only()?.value()?).map(Value::from_safe_string)
    }),
    ("forceescape", |call| {
        Ok(Value::from_safe_string(escape_html(&call.only()?.text()?)))
    }),
    ("safe", |call| {
        Ok(Value::from_safe_string(call.only()?.text()?.into_owned()))
    }),
    ("striptags", strip_tags),
    ("xmlattr", xml_attributes),
    ("urlencode", url_encode),
];

fn remove_between(text: &str, open: &str, close: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        kept.push_str(before);
        rest = after;
    }
    kept + rest
}

fn strip_tags(call: Arguments) -> Result {
    let text = remove_between(
        &remove_between(&call.only()?.text()?, "<!--", "-->"),
        "<",
        ">",
    );
    let text = text.split_whitespace().join(" ");
    let mut parts = text.split('&');
    let first = parts.next().unwrap_or_default().to_owned();
    let rest = parts.map(|part| {
        match part
            .split_once(';')
            .and_then(|(name, rest)| Some((entity(name)?, rest)))
        {
            Some((c, rest)) => format!("{c}{rest}"),
            None => format!("&{part}"),
        }
    });
    Ok([first].into_iter().chain(rest).collect::<String>().into())
}

fn entity(name: &str) -> Option<char> {
    let named = [
        ("amp", '&'),
        ("lt", '<'),
        ("gt", '>'),
        ("quot", '"'),
        ("apos", '\''),
        ("nbsp", '\u{a0}'),
    ];
    let code = match name.strip_prefix('#') {
        Some(number) if let Some(hex) = number.strip_prefix(['x', 'X']) => {
            u32::from_str_radix(hex, 16)
        }
        Some(number) => number.parse(),
        None => {
            return named
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, c)| *c);
        }
    };
    char::from_u32(code.ok()?)
}

fn xml_attributes(call: Arguments) -> Result {
    let [value, leading_space] = call.bind(["value", "autospace"])?;
    let pairs = value
        .dict()?
        .pairs()?
        .into_iter()
        .filter(|(_, value)| !value.is_none() && !value.is_missing());
    let attributes = pairs.map(|(name, value)| {
        match name
            .text()?
            .contains(|c: char| c.is_whitespace() || "/>=".contains(c))
        {
            true => Err(fail(format!("'{name}' cannot be the name of an attribute"))),
            false => Ok(format!("{}=\"{}\"", escaped(&name)?, escaped(&value)?)),
        }
    });
    let text = strings::join(attributes, " ")?;
    Ok(if leading_space.flag_or(true)? && !text.is_empty() {
        format!(" {text}")
    } else {
        text
    }
    .into())
}

fn percent_encode(value: &Value, in_query: bool) -> Result<String> {
    let encode = |byte: u8| match char::from(byte) {
        c if c.is_ascii_alphanumeric() || "_.-~".contains(c) || c == '/' && !in_query => {
            c.to_string()
        }
        ' ' if in_query => "+".to_owned(),
        _ => format!("%{byte:02X}"),
    };
    Ok(value.text()?.bytes().map(encode).collect())
}

fn url_encode(call: Arguments) -> Result {
    let value = call.only()?.or(());
    if !matches!(value.view(), View::List(_) | View::Dict(_)) {
        return percent_encode(&value, false).map(Value::from);
    }
    let pairs = pairs_of(&value, "urlencode")?.into_iter();
    let fields = pairs
        .map(|(key, value)| Ok(percent_encode(&key, true)? + "=" + &percent_encode(&value, true)?));
    strings::join(fields, "&").map(Value::from)
}
