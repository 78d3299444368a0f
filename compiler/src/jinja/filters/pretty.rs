//! Python's `pprint.pformat`.

use crate::python::{
    Arguments, Dict, Python, Result, Shape, Value, View, limits, repr, sort_by_key, strings,
};

const WIDTH: usize = 80;

pub(super) fn filter(call: Arguments) -> Result {
    format(&sorted(call.only()?.value()?)?, 0, 0, true).map(Value::from)
}

/// A copy in which every dict has its keys in order.
fn sorted(value: &Value) -> Result {
    limits::nested(|| match value.view() {
        View::List(items) => {
            Ok(items.shape().of(items.iter().map(|item| sorted(&item)).collect::<Result<_>>()?))
        }
        View::Dict(dict) => {
            let pairs = sort_by_key(dict.pairs()?, false, |(key, _)| Ok(key.clone()))
                .or_else(|_| dict.pairs())?;
            Dict::of(
                pairs
                    .into_iter()
                    .map(|(key, value)| Ok((key, sorted(&value)?)))
                    .collect::<Result<Vec<_>>>()?,
            )
        }
        _ => Ok(value.clone()),
    })
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// `column` is where the value starts, and `trailing` how much must fit after it.
fn format(value: &Value, column: usize, trailing: usize, is_top: bool) -> Result<String> {
    let flat = repr(value)?;
    if column + width(&flat) + trailing <= WIDTH {
        return Ok(flat);
    }
    let (brackets, entries): (_, Vec<_>) = match value.view() {
        View::Dict(dict) => {
            let labelled =
                dict.pairs()?.into_iter().map(|(key, value)| Ok((repr(&key)? + ": ", value)));
            (("{", "}"), labelled.collect::<Result<_>>()?)
        }
        View::List(items) => {
            let brackets = match items.shape() {
                Shape::List => ("[", "]"),
                Shape::Tuple => ("(", if items.len() == 1 { ",)" } else { ")" }),
                _ => return Ok(flat),
            };
            (brackets, items.iter().map(|item| (String::new(), item)).collect())
        }
        View::Str(text) if is_top => {
            return fold(text, 1, trailing + 1)
                .map(|it| if it == flat { it } else { format!("({it})") });
        }
        View::Str(text) => return fold(text, column, trailing),
        _ => return Ok(flat),
    };
    let lines = entries.iter().enumerate().map(|(index, (label, value))| {
        let trailing = if index + 1 == entries.len() { trailing + brackets.1.len() } else { 1 };
        Ok(label.clone()
            + &limits::nested(|| format(value, column + 1 + width(label), trailing, false))?)
    });
    let body = strings::join(lines, &format!(",\n{}", " ".repeat(column + 1)))?;
    Ok([brackets.0, &body, brackets.1].concat())
}

/// Splits a long string into adjacent literals, after line breaks and spaces.
fn fold(text: &str, column: usize, trailing: usize) -> Result<String> {
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    for (offset, c) in text.char_indices() {
        let next = offset + c.len_utf8();
        let ends_word = strings::is_space(c) && !text[next..].starts_with(strings::is_space);
        if c != '\n' && !ends_word && next < text.len() {
            continue;
        }
        let after = if next == text.len() { trailing } else { 0 };
        if end > start && column + width(&repr(&text[start..next].into())?) + after > WIDTH {
            pieces.push(&text[start..end]);
            start = end;
        }
        end = next;
        if c == '\n' || next == text.len() {
            pieces.push(&text[start..end]);
            start = end;
        }
    }
    pieces.extend(text.is_empty().then_some(""));
    strings::join(
        pieces.into_iter().map(|piece| repr(&piece.into())),
        &format!("\n{}", " ".repeat(column)),
    )
}
