//! Python's arithmetic, and Jinja's `~`.

use super::{Python, Result, Shape, Value, View, fail, is_among, limits, percent_format, strings};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concatenate,
}

impl Operator {
    pub(crate) fn apply(self, left: &Value, right: &Value) -> Result {
        let (a, b) = (left.defined()?.view(), right.defined()?.view());
        if self == Self::Concatenate {
            return concatenate(&left.text()?, &right.text()?).map(Value::from);
        }
        if let (Some(a), Some(b)) = (a.whole_number(), b.whole_number())
            && self != Self::Divide
            && (self != Self::Power || b >= 0)
        {
            return self.on_integers(a, b);
        }
        if let (Some(a), Some(b)) = (a.number(), b.number()) {
            return self.on_floats(a, b);
        }
        match (self, a, b) {
            (Self::Add, View::Str(_), View::Str(_)) if left.is_safe() || right.is_safe() => {
                let joined = concatenate(&strings::escaped(left)?, &strings::escaped(right)?);
                joined.map(Value::from_safe_string)
            }
            (Self::Add, View::Str(a), View::Str(b)) => concatenate(a, b).map(Value::from),
            (Self::Add, View::Bytes(a), View::Bytes(b)) => Ok(Value::from_bytes([a, b].concat())),
            (Self::Add, View::List(a), View::List(b))
                if a.shape() == b.shape() && matches!(a.shape(), Shape::List | Shape::Tuple) =>
            {
                Ok(a.shape().of([a.snapshot()?, b.snapshot()?].concat()))
            }
            (Self::Subtract, View::List(a), View::List(b))
                if matches!(a.shape(), Shape::Set | Shape::DictView(_)) =>
            {
                let kept = a.iter().filter_map(|item| {
                    is_among(&item, b.iter()).map(|found| (!found).then_some(item)).transpose()
                });
                Ok(Shape::Set.of(kept.collect::<Result<_>>()?))
            }
            (Self::Multiply, View::Str(_) | View::List(_), View::Int(_) | View::Bool(_)) => {
                repeat(a, b)
            }
            (Self::Multiply, View::Int(_) | View::Bool(_), View::Str(_) | View::List(_)) => {
                repeat(b, a)
            }
            (Self::Remainder, View::Str(template), _) => percent_format(template, right),
            _ => Err(self.mismatch(left, right)),
        }
    }

    fn mismatch(self, left: &Value, right: &Value) -> minijinja::Error {
        let symbol = ["+", "-", "*", "/", "//", "%", "**", "~"][self as usize];
        let error = fail(format!("cannot use '{symbol}' on {} and {}", left.noun(), right.noun()));
        if self == Self::Add && (left.as_str().is_some() || right.as_str().is_some()) {
            return error
                .with_source(super::Hint::Advice("'~' joins any two values as text".into()));
        }
        error
    }

    fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::FloorDivide | Self::Remainder)
    }

    fn on_integers(self, a: i128, b: i128) -> Result {
        if self.divides() && b == 0 {
            return Err(fail("division by zero"));
        }
        // Python rounds quotients down, so a remainder has the sign of the divisor.
        let rounds_up = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide => a.checked_div(b).map(|it| it - i128::from(rounds_up())),
            Self::Remainder => a.checked_rem(b).map(|it| if rounds_up() { it + b } else { it }),
            _ => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        };
        integer(result)
    }

    fn on_floats(self, a: f64, b: f64) -> Result {
        if self.divides() && b == 0.0 {
            return Err(fail("division by zero"));
        }
        let remainder = || match a % b {
            rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        Ok(Value::from(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::FloorDivide => ((a - remainder()) / b).round(),
            Self::Remainder => remainder(),
            _ => a.powf(b),
        }))
    }
}

fn integer(result: Option<i128>) -> Result {
    let number = result.ok_or_else(|| fail("integers are limited to 128 bits"))?;
    Ok(i64::try_from(number).map_or_else(|_| number.into(), Value::from))
}

pub(crate) fn negate(value: &Value) -> Result {
    match value.view() {
        View::Float(number) => Ok(Value::from(-number)),
        other => {
            integer(other.whole_number().ok_or_else(|| value.unexpected("a number"))?.checked_neg())
        }
    }
}

fn concatenate(left: &str, right: &str) -> Result<String> {
    limits::check_text(left.len() + right.len())?;
    Ok([left, right].concat())
}

fn repeat(sequence: View, times: View) -> Result {
    let times = times.whole_number().unwrap_or(0).clamp(0, u32::MAX.into()) as usize;
    match sequence {
        View::List(items) => {
            let (shape, items) = (items.shape(), items.snapshot()?);
            let count = items.len().saturating_mul(times);
            limits::spend_on_items(count)?;
            Ok(shape.of(items.iter().cycle().take(count).cloned().collect()))
        }
        View::Str(text) => strings::repeat(text, times).map(Value::from),
        _ => Err(fail("only lists and strings can be repeated")),
    }
}
