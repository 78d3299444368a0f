//! Filters on text.

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use crate::python::{
    Arguments, Builtin, Dict, Python, Result, Value, View, fail, limits, paths, percent_format,
    strings, tuple,
};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("string", string),
    ("lower", |call| convert(call, str::to_lowercase)),
    ("upper", |call| convert(call, str::to_uppercase)),
    ("capitalize", |call| convert(call, strings::capitalize)),
    ("title", |call| convert(call, title)),
    ("trim", trim),
    ("replace", replace),
    ("indent", indent),
    ("format", format),
    ("center", center),
    ("truncate", truncate),
    ("wordwrap", word_wrap),
    ("wordcount", |call| convert(call, word_count)),
    ("quote", quote),
    ("skip", |call| call.only().map(|_| "".into())),
    ("contains_whitespace", |call| convert(call, |text| text.contains(strings::is_space))),
    ("to_snake_case", |call| convert(call, snake_case)),
    ("to_camelcase", camel_case),
    ("to_bytes", |call| Ok(Value::from_bytes(call.only()?.bytes()?.to_vec()))),
    ("path_join", path_join),
    ("strftime", format_date),
    ("date_format", format_date),
];

fn convert<T: Into<Value>>(call: Arguments, convert: fn(&str) -> T) -> Result {
    Ok(convert(&call.only()?.text()?).into())
}

fn string(call: Arguments) -> Result {
    let value = call.only()?;
    match value.value()?.view() {
        View::Str(_) => value.value().cloned(),
        _ => Ok(value.text()?.into()),
    }
}

fn title(text: &str) -> String {
    let words = text.split_inclusive(|c| strings::is_space(c) || "-({[<".contains(c));
    words.map(strings::capitalize).collect()
}

fn word_count(text: &str) -> usize {
    text.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|word| !word.is_empty()).count()
}

fn trim(call: Arguments) -> Result {
    let [value, chars] = call.bind(["value", "chars"])?;
    Ok(value.text()?.trim_matches(strings::stripped_chars(&chars)?).into())
}

fn replace(call: Arguments) -> Result {
    let [value, old, new, count] = call.bind(["value", "old", "new", "count"])?;
    strings::replace(&value.text()?, &old.text()?, &new.text()?, count.limit()?)
}

fn indent(call: Arguments) -> Result {
    let [value, width, first, blank] = call.bind(["value", "width", "first", "blank"])?;
    let margin = match width.passed().and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => strings::repeat(" ", width.size_or(4)?)?,
    };
    let (text, first, blank) = (value.str()?.to_owned() + "\n", first.flag()?, blank.flag()?);
    let lines = strings::lines(&text).enumerate().map(|(index, (line, _))| {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        Ok([if is_indented { &margin } else { "" }, line].concat())
    });
    let indented = strings::join(lines, "\n")?;
    Ok(if value.value()?.is_safe() { Value::from_safe_string(indented) } else { indented.into() })
}

fn format(mut call: Arguments) -> Result {
    let [value] = call.take(["value"]);
    let operand = match (call.positional, call.keywords.is_empty()) {
        (values, true) => tuple(values),
        ([], false) => Dict::of(call.keywords)?,
        _ => return Err(fail("format takes values by position or by name, not both")),
    };
    percent_format(&value.text()?, &operand)
}

fn center(call: Arguments) -> Result {
    let [value, width] = call.bind(["value", "width"])?;
    strings::center(&value.text()?, width.size_or(80)?, " ").map(Value::from)
}

fn truncate(call: Arguments) -> Result {
    let [value, length, kill_words, end, leeway] =
        call.bind(["value", "length", "killwords", "end", "leeway"])?;
    let (text, length, end) = (value.str()?, length.size_or(255)?, end.str_or("...")?);
    let room = length
        .checked_sub(end.chars().count())
        .ok_or_else(|| fail("the length leaves no room for the ending"))?;
    if text.chars().count() <= length + leeway.size_or(5)? {
        return Ok(text.into());
    }
    let kept: String = text.chars().take(room).collect();
    let cut = if kill_words.flag()? { None } else { kept.rfind(' ') };
    Ok([&kept[..cut.unwrap_or(kept.len())], end].concat().into())
}

fn word_wrap(call: Arguments) -> Result {
    let [value, width, break_long, separator, hyphens] =
        call.bind(["value", "width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (width, separator) = (width.size_or(79)?, separator.str_or("\n")?);
    limits::spend_on_items(value.str()?.len())?;
    let paragraphs = strings::lines(value.str()?).map(|(line, _)| {
        let lines = strings::wrap(line, width, break_long.flag_or(true)?, hyphens.flag_or(true)?);
        strings::join(lines.into_iter().map(Ok), separator)
    });
    strings::join(paragraphs, separator).map(Value::from)
}

/// Python's `shlex.quote`. The result is the user's text, and must have the same bytes as Salt's.
fn quote(call: Arguments) -> Result {
    let value = call.only()?;
    let text = if value.flag()? { value.str()? } else { "" };
    if !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c))
    {
        return Ok(text.into());
    }
    Ok(format!("'{}'", text.replace('\'', "'\"'\"'")).into())
}

fn snake_case(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_lower = |index: usize| chars.get(index).is_some_and(|c| c.is_lowercase());
    let mut snake = String::new();
    for (index, c) in chars.iter().enumerate() {
        if index > 0 && c.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            snake.push('_');
        }
        snake.extend(c.to_lowercase());
    }
    snake
}

fn camel_case(call: Arguments) -> Result {
    let [value, upper] = call.bind(["value", "uppercamel"])?;
    let mut words = value.str()?.split('_');
    let first = if upper.flag()? { None } else { words.next() };
    Ok(first
        .map(str::to_owned)
        .into_iter()
        .chain(words.map(strings::capitalize))
        .collect::<String>()
        .into())
}

fn path_join(call: Arguments) -> Result {
    let (parts, [_]) = call.rest(["use_posixpath"])?;
    let parts = parts
        .iter()
        .map(|part| part.as_str().map(paths::normalize).ok_or_else(|| part.unexpected("a path")));
    let parts = parts.collect::<Result<Vec<_>>>()?.into_iter();
    let joined = parts.reduce(|path, part| paths::join(&path, part.trim_start_matches('/')));
    Ok(paths::normalize(&joined.unwrap_or_default()).into())
}

fn format_date(call: Arguments) -> Result {
    let [date, format] = call.bind(["date", "format"])?;
    let moment = match date.given() {
        None => Timestamp::now(),
        Some(date) if date.text()? == "now" => Timestamp::now(),
        Some(date) => {
            let seconds = strings::parse_float(&date.text()?)
                .ok_or_else(|| date.unexpected("seconds since 1970"))?;
            Timestamp::from_microsecond((seconds * 1e6).round() as i64).map_err(fail)?
        }
    };
    let time = BrokenDownTime::from(&moment.to_zoned(TimeZone::system()));
    let format = format.str_or("%Y-%m-%d")?.split("%%").map(|part| part.replace("%f", "%6f"));
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    time.to_string_with_config(&config, format.collect::<Vec<_>>().join("%%"))
        .map(Value::from)
        .map_err(fail)
}
