//! `'%s' % value` and `'{}'.format(value)`.
//!
//! Fields are found and their values spelled here. minijinja does the padding and the digits.

use minijinja::formatting::{self, FormatStyle};

use super::{Arguments, Dict, Python, Result, Value, View, attribute, fail, item, limits, repr};

const MAX_WIDTH_DIGITS: usize = 6;

fn apply(style: FormatStyle, field: &str, value: Value) -> Result<String> {
    if field.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() > MAX_WIDTH_DIGITS) {
        return Err(fail(format!("the format '{field}' is too wide")));
    }
    let Some(text) = value.as_str().filter(|text| !text.is_ascii()) else {
        return formatting::format(style, field, &[value]);
    };
    // minijinja measures text in bytes, so it lays out a stand-in of one byte for each character.
    let laid_out = formatting::format(style, field, &["\0".repeat(text.chars().count()).into()])?;
    let mut chars = text.chars();
    Ok(laid_out.chars().filter_map(|c| if c == '\0' { chars.next() } else { Some(c) }).collect())
}

fn push(text: &mut String, piece: &str) -> Result<()> {
    limits::check_text(text.len() + piece.len())?;
    text.push_str(piece);
    Ok(())
}

pub(crate) fn percent_format(mut template: &str, operand: &Value) -> Result {
    let mut values = match operand.view() {
        View::List(items) if items.shape().is_tuple() => items.snapshot()?,
        _ => vec![operand.clone()],
    }
    .into_iter();
    let mut next = || values.next().ok_or_else(|| fail("too few values for the format string"));
    let mut text = String::new();
    while let Some((before, rest)) = template.split_once('%') {
        let (key, rest) = rest
            .strip_prefix('(')
            .and_then(|it| it.split_once(')'))
            .map_or((None, rest), |(key, rest)| (Some(key), rest));
        let after = rest.trim_start_matches(|c| "#0123456789-+ .*hlL".contains(c));
        let mut spec = rest[..rest.len() - after.len()].replace(['h', 'l', 'L'], "");
        let kind = after
            .chars()
            .next()
            .ok_or_else(|| fail("the format string ends in the middle of a field"))?;
        while spec.contains('*') {
            spec = spec.replacen('*', &next()?.text()?.replace('*', ""), 1);
        }
        let field = match (kind, key) {
            ('%', _) => "%".to_owned(),
            (_, Some(key)) => percent_field(&spec, kind, item(operand, &key.into())?.defined()?)?,
            (_, None) => percent_field(&spec, kind, &next()?)?,
        };
        push(&mut text, before)?;
        push(&mut text, &field)?;
        template = &after[kind.len_utf8()..];
    }
    if next().is_ok() && operand.as_dict().is_none() && operand.as_list().is_none() {
        return Err(fail("too many values for the format string"));
    }
    Ok((text + template).into())
}

fn percent_field(spec: &str, kind: char, value: &Value) -> Result<String> {
    let (kind, value) = match (kind, value.view()) {
        ('s', _) if spec.is_empty() => return Ok(value.text()?.into_owned()),
        ('s', _) => ('s', value.text()?.into()),
        ('r' | 'a', _) => ('s', repr(value)?.into()),
        ('c', View::Str(_)) => ('s', value.clone()),
        ('d' | 'i' | 'u', View::Float(number)) => ('d', Value::from(number as i128)),
        ('u', View::Int(_)) => ('d', value.clone()),
        (_, View::Bool(flag)) => (kind, i64::from(flag).into()),
        (_, View::Int(_) | View::Float(_)) => (kind, value.clone()),
        _ => return Err(value.unexpected(&format!("a number for '%{kind}'"))),
    };
    // For an integer, a precision is the least number of digits.
    if let Some((layout, digits)) = spec.split_once('.').filter(|_| "dioxX".contains(kind)) {
        let sign = usize::from(value.view().number() < Some(0.0));
        let width = digits.parse().unwrap_or(0_usize).saturating_add(sign);
        let number = apply(FormatStyle::Printf, &format!("%0{width}{kind}"), value)?;
        return apply(FormatStyle::Printf, &format!("%{layout}s"), number.into());
    }
    apply(FormatStyle::Printf, &format!("%{spec}{kind}"), value)
}

pub(super) fn brace_format(mut call: Arguments) -> Result {
    let [this] = call.take(["self"]);
    let named = Dict::of(call.keywords)?;
    Fields { positional: call.positional, named: &named, used: 0 }
        .fill(this.str()?)
        .map(Value::from)
}

pub(super) fn brace_format_map(call: Arguments) -> Result {
    let [this, mapping] = call.bind(["self", "mapping"])?;
    Fields { positional: &[], named: mapping.value()?, used: 0 }.fill(this.str()?).map(Value::from)
}

/// `{:.1%}`, which minijinja lacks. The sign counts towards the width.
fn percentage(spec: &str, number: f64) -> Result<String> {
    let format = |spec: &str| {
        apply(FormatStyle::StrFormat, &format!("{{:{spec}f}}"), (number * 100.0).into())
    };
    let (layout, precision) = spec.split_at(spec.rfind('.').unwrap_or(spec.len()));
    let flags = layout.trim_end_matches(|c: char| c.is_ascii_digit());
    let width = layout[flags.len()..].parse().unwrap_or(0_usize).saturating_sub(1);
    let zero = if layout[flags.len()..].starts_with('0') { "0" } else { "" };
    let mut text = format(&if width > 0 {
        format!("{flags}{zero}{width}{precision}")
    } else {
        format!("{flags}{precision}")
    })?;
    text.insert(
        text.rfind(|c: char| c.is_alphanumeric())
            .map_or(0, |last| text.ceil_char_boundary(last + 1)),
        '%',
    );
    Ok(text)
}

struct Fields<'a> {
    positional: &'a [Value],
    named: &'a Value,
    /// How many `{}` have been filled.
    used: usize,
}

impl Fields<'_> {
    fn fill(&mut self, mut template: &str) -> Result<String> {
        let unpaired = || fail("the format string has a brace without its pair");
        let mut text = String::new();
        while let Some(start) = template.find(['{', '}']) {
            let (before, rest) = template.split_at(start);
            push(&mut text, before)?;
            if rest.starts_with("{{") || rest.starts_with("}}") {
                push(&mut text, &rest[..1])?;
                template = &rest[2..];
                continue;
            }
            let mut depth = 0;
            let end = rest.find(|c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                depth <= 0
            });
            let end = end.filter(|end| *end > 0).ok_or_else(unpaired)?;
            push(&mut text, &limits::nested(|| self.field(&rest[1..end]))?)?;
            template = &rest[end + 1..];
        }
        Ok(text + template)
    }

    fn field(&mut self, field: &str) -> Result<String> {
        let (field, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = field.split_once('!').unwrap_or((field, ""));
        let value = self.look_up(path)?;
        let spec = self.fill(spec)?;
        if let (Some(spec), Some(number)) = (spec.strip_suffix('%'), value.view().number()) {
            return percentage(spec, number);
        }
        let value = match (conversion, value.view()) {
            ("", View::Int(_) | View::Float(_)) if !spec.is_empty() => value.clone(),
            ("", View::Bool(flag)) if !spec.is_empty() => i64::from(flag).into(),
            ("" | "s", _) => value.text()?.into(),
            ("r" | "a", _) => repr(&value)?.into(),
            _ => return Err(fail(format!("'!{conversion}' is not a conversion"))),
        };
        if spec.is_empty() {
            return Ok(value.to_string());
        }
        apply(FormatStyle::StrFormat, &format!("{{:{spec}}}"), value)
    }

    /// Follows a path such as `0.name[key]`.
    fn look_up(&mut self, path: &str) -> Result {
        let mut steps = path.split(['.', '[']);
        let first = steps.next().unwrap_or_default();
        let index = if first.is_empty() { Some(self.used) } else { first.parse().ok() };
        self.used += usize::from(first.is_empty());
        let start = match index {
            Some(index) => self
                .positional
                .get(index)
                .cloned()
                .ok_or_else(|| fail("too few values for the format string"))?,
            None => item(self.named, &first.into())?,
        };
        steps.try_fold(start, |owner, step| match step.strip_suffix(']') {
            Some(key) => item(&owner, &key.parse::<i64>().map_or_else(|_| key.into(), Value::from)),
            None => attribute(&owner, &step.into()),
        })
    }
}
