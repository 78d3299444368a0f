//! What type a scalar has.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use push_value::Value;

pub(super) const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// The value of an unquoted scalar, or `None` if it is text.
pub(super) fn resolve(text: &str) -> Result<Option<Value>, String> {
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        "=" | "<<" => return Err(format!("'{text}' needs quotes to be a value")),
        _ if !text.starts_with(|c| matches!(c, '0'..='9' | '-' | '+' | '.')) => return Ok(None),
        _ if is_int(text) => int(text)
            .ok_or_else(|| format!("'{text}' is not a number that fits in 128 bits: quote it"))?,
        _ if is_float(text) => return Ok(float(text)),
        _ => return Ok(None),
    }))
}

/// The value of a scalar with an explicit tag, such as `!!str 5`.
pub(super) fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    let name = tag.strip_prefix(STANDARD_TAG).unwrap_or(tag);
    let value = match name {
        "str" | "timestamp" | "python/unicode" => Some(text.into()),
        "null" => Some(Value::Null),
        "bool" => resolve(&text.to_lowercase())?.filter(|value| value.as_bool().is_some()),
        "int" => int(text),
        "float" => float(text),
        "binary" => binary(text),
        _ => return Err(unknown_tag(tag)),
    };
    value.ok_or_else(|| format!("'{text}' is not a valid !!{name}"))
}

pub(super) fn unknown_tag(tag: &str) -> String {
    let tag = tag.replace(STANDARD_TAG, "!!");
    format!("the tag '{tag}' is not supported here; text that starts with '!' needs quotes")
}

fn split_sign(text: &str) -> (bool, &str) {
    let rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    (text.starts_with('-'), rest)
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Decimal digits, and then any number of base 60 places: `1_000`, `1:30:00`.
fn is_whole_part(text: &str) -> bool {
    let is_place =
        |place: &str| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    let mut parts = text.split(':');
    text.starts_with(|c: char| c.is_ascii_digit())
        && parts.next().is_some_and(|first| is_digits(first, 10))
        && parts.all(is_place)
}

pub(super) fn is_octal(text: &str) -> bool {
    text.starts_with('0') && is_digits(text, 8)
}

fn is_int(text: &str) -> bool {
    let (_, text) = split_sign(text);
    match text.as_bytes() {
        [b'0', b'b', _, ..] => is_digits(&text[2..], 2),
        [b'0', b'x', _, ..] => is_digits(&text[2..], 16),
        [b'0', ..] => is_digits(text, 8),
        _ => is_whole_part(text),
    }
}

fn is_float(text: &str) -> bool {
    let (_, unsigned) = split_sign(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = unsigned.split_once('.') else {
        return false;
    };
    let (fraction, exponent_fits) = match rest.split_once(['e', 'E']) {
        None => (rest, true),
        Some((fraction, exponent)) => {
            let digits = exponent.strip_prefix(['-', '+']).unwrap_or_default();
            let is_number = !digits.is_empty() && digits.bytes().all(|c| c.is_ascii_digit());
            (fraction, is_number && !whole.contains(':'))
        }
    };
    let start_fits = match text.as_bytes() {
        [b'.', b'0'..=b'9', ..] => true,
        _ => is_whole_part(whole),
    };
    start_fits && exponent_fits && is_digits(fraction, 10)
}

fn int(text: &str) -> Option<Value> {
    // Salt drops leading zeros so that a mode like 0644 keeps its digits, but not after a sign.
    let text = match text.trim_start_matches('0') {
        _ if text.starts_with("0b") || text.starts_with("0x") => text,
        "" if !text.is_empty() => "0",
        rest => rest,
    };
    let text = text.replace('_', "");
    let (negative, digits) = split_sign(&text);
    let size = match digits.as_bytes() {
        [b'0', b'b', ..] => i128::from_str_radix(&digits[2..], 2).ok()?,
        [b'0', b'x', ..] => i128::from_str_radix(&digits[2..], 16).ok()?,
        [b'0', ..] => i128::from_str_radix(digits, 8).ok()?,
        _ => digits
            .split(':')
            .try_fold(0_i128, |sum, place| sum.checked_mul(60)?.checked_add(place.parse().ok()?))?,
    };
    Some(Value::Int(if negative { size.checked_neg()? } else { size }))
}

fn float(text: &str) -> Option<Value> {
    let text = text.replace('_', "").to_lowercase();
    let (negative, digits) = split_sign(&text);
    let size = match digits {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => digits
            .split(':')
            .try_fold(0.0, |sum, place| Some(sum * 60.0 + place.parse::<f64>().ok()?))?,
    };
    Some(Value::Float(if negative { -size } else { size }))
}

fn binary(text: &str) -> Option<Value> {
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    let text: String = text.split_whitespace().collect();
    engine.decode(text).ok().map(Value::Bytes)
}
