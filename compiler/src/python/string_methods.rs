//! The methods of Python's strings and bytes.

use super::format::{brace_format, brace_format_map};
use super::strings::{self, is_space};
use super::{Argument, Arguments, Builtin, Python, Result, Value, View, fail, limits, list, tuple};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
    Both,
}

pub(super) const STRING: &[(&str, Builtin)] = &[
    ("split", |call| split(call, Side::Left)),
    ("rsplit", |call| split(call, Side::Right)),
    ("strip", |call| strip(call, Side::Both)),
    ("lstrip", |call| strip(call, Side::Left)),
    ("rstrip", |call| strip(call, Side::Right)),
    ("format", brace_format),
    ("format_map", brace_format_map),
    ("startswith", |call| has_affix(call, |text, affix| text.starts_with(affix))),
    ("endswith", |call| has_affix(call, |text, affix| text.ends_with(affix))),
    ("removeprefix", |call| remove_affix(call, |text, affix| text.strip_prefix(affix))),
    ("removesuffix", |call| remove_affix(call, |text, affix| text.strip_suffix(affix))),
    ("join", join),
    ("replace", replace),
    ("splitlines", split_lines),
    ("partition", |call| partition(call, Side::Left)),
    ("rpartition", |call| partition(call, Side::Right)),
    ("lower", |call| convert(call, str::to_lowercase)),
    ("casefold", |call| convert(call, str::to_lowercase)),
    ("upper", |call| convert(call, str::to_uppercase)),
    ("capitalize", |call| convert(call, strings::capitalize)),
    ("title", |call| convert(call, title)),
    ("swapcase", |call| convert(call, swap_case)),
    ("find", |call| Ok(find(call, Side::Left)?.map_or(Value::from(-1), Value::from))),
    ("rfind", |call| Ok(find(call, Side::Right)?.map_or(Value::from(-1), Value::from))),
    ("index", |call| index(call, Side::Left)),
    ("rindex", |call| index(call, Side::Right)),
    ("count", count),
    ("ljust", |call| pad(call, Side::Right)),
    ("rjust", |call| pad(call, Side::Left)),
    ("center", |call| pad(call, Side::Both)),
    ("zfill", zero_fill),
    ("expandtabs", expand_tabs),
    ("isdigit", |call| consists_of(call, char::is_numeric)),
    ("isdecimal", |call| consists_of(call, |c| c.is_ascii_digit())),
    ("isnumeric", |call| consists_of(call, char::is_numeric)),
    ("isalpha", |call| consists_of(call, char::is_alphabetic)),
    ("isalnum", |call| consists_of(call, char::is_alphanumeric)),
    ("isspace", |call| consists_of(call, is_space)),
    ("isascii", |call| convert(call, str::is_ascii)),
    ("isprintable", |call| convert(call, |text| !text.contains(char::is_control))),
    ("isidentifier", |call| convert(call, is_identifier)),
    ("islower", |call| convert(call, strings::is_lower)),
    ("isupper", |call| convert(call, strings::is_upper)),
    ("istitle", |call| convert(call, |text| text.contains(is_cased) && title(text) == text)),
    ("encode", |call| Ok(Value::from_bytes(recode(call)?.into_bytes()))),
];

pub(super) const BYTES: &[(&str, Builtin)] = &[
    ("decode", |call| recode(call).map(Value::from)),
    ("hex", |call| Ok(hex::encode(call.only()?.bytes()?).into())),
];

fn convert<T: Into<Value>>(call: Arguments, convert: fn(&str) -> T) -> Result {
    let this = call.only()?;
    limits::spend(this.str()?.len())?;
    Ok(convert(this.str()?).into())
}

fn consists_of(call: Arguments, test: fn(char) -> bool) -> Result {
    let this = call.only()?;
    Ok((!this.str()?.is_empty() && this.str()?.chars().all(test)).into())
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric())
        && text.chars().all(|c| c == '_' || c.is_alphanumeric())
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c)).map(strings::capitalize).collect()
}

fn swap_case(text: &str) -> String {
    let swap = |c: char| {
        if c.is_lowercase() { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() }
    };
    text.chars().map(swap).collect()
}

fn separator<'a>(argument: &'a Argument) -> Result<&'a str> {
    Some(argument.str()?).filter(|it| !it.is_empty()).ok_or_else(|| fail("the separator is empty"))
}

fn split(call: Arguments, side: Side) -> Result {
    let [this, sep, maxsplit] = call.bind(["self", "sep", "maxsplit"])?;
    let (text, most) = (this.str()?, maxsplit.limit()?.saturating_add(1));
    limits::spend(text.len())?;
    let mut parts = match (sep.given().map(separator).transpose()?, side) {
        (Some(sep), Side::Left) => limits::collect(text.splitn(most, sep)),
        (Some(sep), _) => limits::collect(text.rsplitn(most, sep)),
        (None, _) => limits::collect(words(text, most, side)),
    }?;
    if side == Side::Right {
        parts.reverse();
    }
    list(parts)
}

/// Words from one side. The last of `most` is all that remains.
fn words(mut rest: &str, most: usize, side: Side) -> impl Iterator<Item = &str> {
    (1..=most).map_while(move |number| {
        rest = if side == Side::Left {
            rest.trim_start_matches(is_space)
        } else {
            rest.trim_end_matches(is_space)
        };
        let cut = match side {
            _ if number == most => None,
            Side::Left => rest.split_once(is_space),
            _ => rest.rsplit_once(is_space).map(|(before, word)| (word, before)),
        };
        let word;
        (word, rest) = cut.unwrap_or((rest, ""));
        (!word.is_empty()).then_some(word)
    })
}

fn split_lines(call: Arguments) -> Result {
    let [this, keepends] = call.bind(["self", "keepends"])?;
    let keep = keepends.flag()?;
    limits::spend(this.str()?.len())?;
    list(
        strings::lines(this.str()?).map(|(line, end)| [line, if keep { end } else { "" }].concat()),
    )
}

fn partition(call: Arguments, side: Side) -> Result {
    let [this, sep] = call.bind(["self", "sep"])?;
    let (text, sep) = (this.str()?, separator(&sep)?);
    limits::spend(text.len())?;
    let parts = match side {
        Side::Left => text.split_once(sep).map_or([text, "", ""], |(a, b)| [a, sep, b]),
        _ => text.rsplit_once(sep).map_or(["", "", text], |(a, b)| [a, sep, b]),
    };
    Ok(tuple(parts.map(Value::from)))
}

fn strip(call: Arguments, side: Side) -> Result {
    let [this, chars] = call.bind(["self", "chars"])?;
    let (text, unwanted) = (this.str()?, strings::stripped_chars(&chars)?);
    Ok(Value::from(match side {
        Side::Left => text.trim_start_matches(unwanted),
        Side::Right => text.trim_end_matches(unwanted),
        Side::Both => text.trim_matches(unwanted),
    }))
}

/// The text between two character positions, and the first of them.
fn between<'a>(this: &'a Argument, start: &Argument, end: &Argument) -> Result<(&'a str, usize)> {
    let text = this.str()?;
    limits::spend(text.len() / 8)?;
    if start.given().is_none() && end.given().is_none() {
        return Ok((text, 0));
    }
    let range = strings::window(start, end, text.chars().count())?;
    let offset = |index| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
    Ok((text.get(offset(range.start)..offset(range.end)).unwrap_or_default(), range.start))
}

fn has_affix(call: Arguments, test: fn(&str, &str) -> bool) -> Result {
    let [this, affix, start, end] = call.bind(["self", "affix", "start", "end"])?;
    let (text, _) = between(&this, &start, &end)?;
    Ok(Value::from(match affix.value()?.view() {
        View::List(choices) if choices.shape().is_tuple() => {
            choices.iter().any(|choice| choice.as_str().is_some_and(|it| test(text, it)))
        }
        _ => test(text, affix.str()?),
    }))
}

fn remove_affix(call: Arguments, remove: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Result {
    let [this, affix] = call.bind(["self", "affix"])?;
    Ok(remove(this.str()?, affix.str()?).unwrap_or(this.str()?).into())
}

fn find(call: Arguments, side: Side) -> Result<Option<usize>> {
    let [this, part, start, end] = call.bind(["self", "sub", "start", "end"])?;
    let (text, skipped) = between(&this, &start, &end)?;
    let found = if side == Side::Left { text.find(part.str()?) } else { text.rfind(part.str()?) };
    Ok(found.map(|offset| skipped + text[..offset].chars().count()))
}

fn index(call: Arguments, side: Side) -> Result {
    find(call, side)?.map(Value::from).ok_or_else(|| fail("the string does not contain that text"))
}

fn count(call: Arguments) -> Result {
    let [this, part, start, end] = call.bind(["self", "sub", "start", "end"])?;
    Ok(between(&this, &start, &end)?.0.matches(part.str()?).count().into())
}

fn join(call: Arguments) -> Result {
    let [this, items] = call.bind(["self", "items"])?;
    let items = items.items()?;
    let parts = items
        .iter()
        .map(|item| item.as_str().ok_or_else(|| item.unexpected("only strings to join")));
    strings::join(parts, this.str()?).map(Value::from)
}

fn replace(call: Arguments) -> Result {
    let [this, old, new, count] = call.bind(["self", "old", "new", "count"])?;
    strings::replace(this.str()?, old.str()?, new.str()?, count.limit()?)
}

fn pad(call: Arguments, side: Side) -> Result {
    let [this, width, fill] = call.bind(["self", "width", "fillchar"])?;
    let (text, width, fill) = (this.str()?, width.size()?, fill.str_or(" ")?);
    if fill.chars().count() != 1 {
        return Err(fail("the fill must be one character"));
    }
    let padding = || strings::repeat(fill, width.saturating_sub(text.chars().count()));
    Ok(Value::from(match side {
        Side::Left => padding()? + text,
        Side::Right => text.to_owned() + &padding()?,
        Side::Both => strings::center(text, width, fill)?,
    }))
}

fn zero_fill(call: Arguments) -> Result {
    let [this, width] = call.bind(["self", "width"])?;
    let text = this.str()?;
    let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
    let zeros = strings::repeat("0", width.size()?.saturating_sub(text.chars().count()))?;
    Ok([sign, &zeros, digits].concat().into())
}

fn expand_tabs(call: Arguments) -> Result {
    let [this, size] = call.bind(["self", "tabsize"])?;
    let (text, size) = (this.str()?, size.size_or(8)?);
    limits::reserve_text(text.matches('\t').count(), size)?;
    let (mut expanded, mut column) = (String::new(), 0_usize);
    for c in text.chars() {
        let (c, count) = if c == '\t' {
            (' ', column.checked_rem(size).map_or(0, |used| size - used))
        } else {
            (c, 1)
        };
        expanded.extend(std::iter::repeat_n(c, count));
        column = if matches!(c, '\n' | '\r') { 0 } else { column + count };
    }
    Ok(expanded.into())
}

/// The text that `encode` and `decode` work on. They know UTF-8 and its subset ASCII.
fn recode(call: Arguments) -> Result<String> {
    let [this, encoding] = call.bind(["self", "encoding"])?;
    let text = str::from_utf8(this.bytes()?).map_err(fail)?;
    match encoding.str_or("utf8")?.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" => Ok(text.to_owned()),
        "ascii" if text.is_ascii() => Ok(text.to_owned()),
        "ascii" => Err(fail("the text is not ASCII")),
        other => {
            Err(fail(format!("the encoding '{other}' is not supported: only UTF-8 and ASCII are")))
        }
    }
}
