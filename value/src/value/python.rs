//! Python's spelling of values, which templates print and YAML then reads back.

use std::fmt;
use std::fmt::{Display, Formatter, Write};

use super::Value;

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Str(text) => write_quoted(f, text.chars(), is_printable),
            other => other.fmt(f),
        })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => write_float(f, *number),
            Self::Str(text) => f.write_str(text),
            Self::Bytes(bytes) => {
                f.write_char('b')?;
                let chars = bytes.iter().copied().map(char::from);
                write_quoted(f, chars, |c| matches!(c, ' '..='~'))
            }
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", separator(index), item.repr())?;
                }
                f.write_char(']')
            }
            Self::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", separator(index), key.repr(), value.repr())?;
                }
                f.write_char('}')
            }
        }
    }
}

fn separator(index: usize) -> &'static str {
    if index == 0 { "" } else { ", " }
}

fn write_float(f: &mut Formatter<'_>, number: f64) -> fmt::Result {
    // Rust's `Debug` picks the same digits and switches to an exponent at the same sizes.
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => write!(f, "{digits}e-{exponent:0>2}"),
            None => write!(f, "{digits}e+{exponent:0>2}"),
        },
        None => f.write_str(&text),
    }
}

fn is_printable(c: char) -> bool {
    let invisible =
        matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || invisible)
}

fn write_quoted(
    f: &mut Formatter<'_>,
    chars: impl Iterator<Item = char> + Clone,
    printable: fn(char) -> bool,
) -> fmt::Result {
    let has = |wanted| chars.clone().any(|c| c == wanted);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in chars {
        match c {
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            c if c == quote || c == '\\' => write!(f, "\\{c}")?,
            c if printable(c) => f.write_char(c)?,
            '\0'..='\u{ff}' => write!(f, "\\x{:02x}", u32::from(c))?,
            c => write!(f, "\\u{:04x}", u32::from(c))?,
        }
    }
    f.write_char(quote)
}

#[cfg(test)]
mod tests {
    use crate::value::Value;

    #[test]
    fn containers_are_spelled_as_python_does() {
        let list = vec![Value::Null, true.into(), "it's\n".into(), Value::Bytes(vec![b'a', 255])];
        let value = Value::from(crate::map! { "k" => list, 2 => 1.0 });
        assert_eq!(value.to_string(), r#"{'k': [None, True, "it's\n", b'a\xff'], 2: 1.0}"#);
    }

    #[test]
    fn floats_are_spelled_as_python_does() {
        let cases =
            [(1e15, "1000000000000000.0"), (1e16, "1e+16"), (1.5e-5, "1.5e-05"), (f64::NAN, "nan")];
        for (number, text) in cases {
            assert_eq!(Value::Float(number).to_string(), text);
        }
    }
}
