//! Filters for HTML, XML and URLs.

use itertools::Itertools;

use crate::python::strings::{escape_html, escaped};
use crate::python::{Arguments, Builtin, Python, Result, Value, View, fail, pairs_of, strings};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("escape", |call| escaped(call.only()?.value()?).map(Value::from_safe_string)),
    ("e", |call| escaped(call.only()?.value()?).map(Value::from_safe_string)),
    ("forceescape", |call| Ok(Value::from_safe_string(escape_html(&call.only()?.text()?)))),
    ("safe", |call| Ok(Value::from_safe_string(call.only()?.text()?.into_owned()))),
    ("striptags", strip_tags),
    ("xmlattr", xml_attributes),
    ("urlencode", url_encode),
    ("urlize", link_addresses),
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
    let text = remove_between(&remove_between(&call.only()?.text()?, "<!--", "-->"), "<", ">");
    let text = text.split_whitespace().join(" ");
    let mut parts = text.split('&');
    let first = parts.next().unwrap_or_default().to_owned();
    let rest = parts.map(|part| {
        match part.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
            Some((c, rest)) => format!("{c}{rest}"),
            None => format!("&{part}"),
        }
    });
    Ok([first].into_iter().chain(rest).collect::<String>().into())
}

fn entity(name: &str) -> Option<char> {
    let named =
        [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}')];
    let code = match name.strip_prefix('#') {
        Some(number) if let Some(hex) = number.strip_prefix(['x', 'X']) => {
            u32::from_str_radix(hex, 16)
        }
        Some(number) => number.parse(),
        None => {
            return named.iter().find(|(known, _)| *known == name).map(|(_, c)| *c);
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
        match name.text()?.contains(|c: char| c.is_whitespace() || "/>=".contains(c)) {
            true => Err(fail(format!("'{name}' cannot be the name of an attribute"))),
            false => Ok(format!("{}=\"{}\"", escaped(&name)?, escaped(&value)?)),
        }
    });
    let text = strings::join(attributes, " ")?;
    Ok(if leading_space.flag_or(true)? && !text.is_empty() { format!(" {text}") } else { text }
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

fn link_addresses(call: Arguments) -> Result {
    let [value, limit, nofollow, target, rel] =
        call.bind(["value", "trim_url_limit", "nofollow", "target", "rel"])?;
    let relations = rel
        .str_or("")?
        .split_whitespace()
        .chain(["noopener"])
        .chain(nofollow.flag()?.then_some("nofollow"));
    let mut attributes = format!(" rel=\"{}\"", escape_html(&relations.sorted().dedup().join(" ")));
    if target.flag()? {
        attributes += &format!(" target=\"{}\"", escaped(target.value()?)?);
    }
    let (text, limit) = (escaped(value.value()?)?, limit.size_or(usize::MAX)?);
    let words = text.split_inclusive(char::is_whitespace).map(|word| {
        let (before, address, after) = split_punctuation(word);
        let shown = address
            .char_indices()
            .nth(limit)
            .map_or(address.to_owned(), |(end, _)| format!("{}...", &address[..end]));
        let link = if address.starts_with("http://") || address.starts_with("https://") {
            format!("<a href=\"{address}\"{attributes}>{shown}</a>")
        } else if is_mail_address(address.trim_start_matches("mailto:")) {
            format!("<a href=\"mailto:{0}\">{0}</a>", address.trim_start_matches("mailto:"))
        } else if is_web_host(address.split(['/', ':', '?', '#']).next().unwrap_or_default()) {
            format!("<a href=\"https://{address}\"{attributes}>{shown}</a>")
        } else {
            address.to_owned()
        };
        Ok([before, &link, after].concat())
    });
    strings::join(words, "").map(Value::from)
}

/// Parts a word of HTML from the brackets and stops around it.
fn split_punctuation(word: &str) -> (&str, &str, &str) {
    let rest = word.trim_start_matches('(').trim_start_matches("&lt;");
    let closes_outside = |c| c == ')' && !rest.contains('(');
    let middle = rest
        .trim_end()
        .trim_end_matches(|c| c == '.' || c == ',' || closes_outside(c))
        .trim_end_matches("&gt;");
    (&word[..word.len() - rest.len()], middle, &rest[middle.len()..])
}

fn is_mail_address(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && !text.contains(':') && is_domain(host))
}

fn is_domain(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    text.contains('.') && text.split('.').all(is_label)
}

fn is_web_host(text: &str) -> bool {
    let top = text.rsplit('.').next().unwrap_or_default();
    is_domain(text)
        && (text.starts_with("www.")
            || ["com", "net", "int", "edu", "gov", "org", "info", "mil"].contains(&top)
                && text.split('.').all(|label| label.len() > 1))
}
