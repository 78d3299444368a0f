//! Filters that make or take numbers.

use crate::python::{
    Arguments, Builtin, Operator, Python, Result, Value, View, fail, negate, strings,
};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("int", int),
    ("float", float),
    ("abs", absolute),
    ("round", round),
    ("avg", average),
    ("filesizeformat", file_size),
    ("to_bool", to_bool),
    ("to_num", to_number),
    ("str_to_num", to_number),
    ("is_hex", |call| Ok(call.only()?.value()?.as_str().is_some_and(is_hex).into())),
    ("human_to_bytes", human_to_bytes),
];

fn as_float(value: &Value) -> Result<Option<f64>> {
    Ok(match value.defined()?.view() {
        View::Str(text) => strings::parse_float(text),
        other => other.number(),
    })
}

fn truncated(number: f64) -> Option<i128> {
    number.is_finite().then_some(number as i128)
}

fn int(call: Arguments) -> Result {
    let [value, default, base] = call.bind(["value", "default", "base"])?;
    let exact = match value.value()?.view() {
        View::Str(text) => strings::parse_int(text, base.size_or(10)? as u32),
        other => other.whole_number(),
    };
    let number = exact.or(as_float(value.value()?)?.and_then(truncated));
    Ok(number.map_or_else(|| default.or(0), Value::from))
}

fn float(call: Arguments) -> Result {
    let [value, default] = call.bind(["value", "default"])?;
    Ok(as_float(value.value()?)?.map_or_else(|| default.or(0.0), Value::from))
}

fn absolute(call: Arguments) -> Result {
    let value = call.only()?;
    match value.value()?.view() {
        View::Float(number) => Ok(number.abs().into()),
        View::Int(..0) => negate(value.value()?),
        other => other.whole_number().map(Value::from).ok_or_else(|| value.unexpected("a number")),
    }
}

fn round(call: Arguments) -> Result {
    let [value, precision, method] = call.bind(["value", "precision", "method"])?;
    let (view, precision) = (value.value()?.view(), precision.int_or(0)?.clamp(-300, 300) as i32);
    let number = view.number().ok_or_else(|| value.unexpected("a number"))?;
    let scale = 10_f64.powi(precision);
    let to_tens = || (number / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision);
    Ok(match (method.str_or("common")?, view.whole_number(), usize::try_from(precision)) {
        ("ceil", ..) => ((number * scale).ceil() / scale).into(),
        ("floor", ..) => ((number * scale).floor() / scale).into(),
        ("common", Some(whole), Ok(_)) => whole.into(),
        ("common", Some(_), Err(_)) => (to_tens() as i128).into(),
        // Formatting rounds the exact binary value, as Python does.
        ("common", None, Ok(places)) => {
            format!("{number:.places$}").parse().unwrap_or(number).into()
        }
        ("common", None, Err(_)) => to_tens().into(),
        _ => return Err(fail("the method of round must be common, ceil or floor")),
    })
}

fn average(call: Arguments) -> Result {
    let value = call.only()?;
    if let Some(number) = as_float(value.value()?)? {
        return Ok(number.into());
    }
    let items = value.items()?;
    let sum = items.iter().try_fold(Value::from(0), |sum, item| Operator::Add.apply(&sum, item))?;
    Operator::Divide.apply(&sum, &items.len().into())
}

fn file_size(call: Arguments) -> Result {
    let [value, binary] = call.bind(["value", "binary"])?;
    let bytes = as_float(value.value()?)?.ok_or_else(|| value.unexpected("a number"))?;
    let (base, prefixes, unit) =
        if binary.flag()? { (1024_f64, "KMGTPEZY", "iB") } else { (1000.0, "kMGTPEZY", "B") };
    let fitting =
        prefixes.chars().zip(1..).take_while(|(_, power)| bytes >= base.powi(*power)).last();
    Ok(Value::from(match fitting {
        Some((prefix, power)) => format!("{:.1} {prefix}{unit}", bytes / base.powi(power)),
        None if bytes == 1.0 => "1 Byte".to_owned(),
        None => format!("{} Bytes", bytes as i64),
    }))
}

fn to_bool(call: Arguments) -> Result {
    let value = call.only()?;
    Ok(Value::from(match value.value()?.view() {
        View::Str(text) => ["yes", "1", "true"].contains(&text.to_lowercase().as_str()),
        View::Dict(_) => value.flag()?,
        View::List(items) => !items.shape().is_tuple() && items.len() > 0,
        other => other.whole_number().is_some_and(|number| number > 0),
    }))
}

fn to_number(call: Arguments) -> Result {
    let value = call.only()?;
    match value.value()?.view() {
        View::Str(text) => {
            let number = strings::parse_int(text, 10).map(Value::from);
            Ok(number
                .or(strings::parse_float(text).map(Value::from))
                .unwrap_or_else(|| text.into()))
        }
        other => {
            let number = other.whole_number().or(other.number().and_then(truncated));
            number.map(Value::from).ok_or_else(|| value.unexpected("a string or a number"))
        }
    }
}

fn is_hex(text: &str) -> bool {
    let is_long_number = !text.is_empty() && text.bytes().all(|c| c.is_ascii_hexdigit());
    is_long_number || strings::parse_int(text, 16).is_some()
}

/// As in Salt, what makes no sense is 0.
fn human_to_bytes(call: Arguments) -> Result {
    let [size, default_unit, metric] = call.bind(["size", "default_unit", "handle_metric"])?;
    let size = size.text()?.trim().to_lowercase();
    let (number, unit) =
        size.split_at(size.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(size.len()));
    let unit = if unit.is_empty() {
        default_unit.str_or("b")?.to_lowercase()
    } else {
        unit.trim().to_owned()
    };
    let (prefix, suffix) = unit.split_at(unit.ceil_char_boundary(1));
    let base: f64 = match (prefix, suffix) {
        ("b", "ib" | "b") => return Ok(0.into()),
        (_, "b") if metric.flag()? => 1000.0,
        (_, "" | "b" | "ib") => 1024.0,
        _ => return Ok(0.into()),
    };
    let bytes = number.parse::<f64>().ok().zip("bkmgtpezy".find(prefix));
    Ok(bytes.map_or(0, |(number, power)| (number * base.powi(power as i32)) as i128).into())
}
