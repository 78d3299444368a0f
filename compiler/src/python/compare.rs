//! Python's equality, order and membership.

use std::cmp::Ordering;
use std::ptr;

use super::{List, Python, Result, Shape, Value, View, fail, limits};

pub(crate) fn equal(left: &Value, right: &Value) -> Result<bool> {
    limits::spend(2)?;
    Ok(match (left.view(), right.view()) {
        (View::Str(a), View::Str(b)) => {
            limits::spend(a.len().min(b.len()) / 32)?;
            a == b
        }
        (View::Undefined, _) | (_, View::Undefined) => {
            left.defined()?.is_missing() == right.defined()?.is_missing()
        }
        (View::None, View::None) => true,
        (View::Bytes(a), View::Bytes(b)) => a == b,
        (View::List(a), View::List(b)) => ptr::eq(a, b) || limits::nested(|| equal_lists(a, b))?,
        (View::Dict(a), View::Dict(b)) if ptr::eq(a, b) => true,
        (View::Dict(a), View::Dict(b)) if a.len()? == b.len()? => limits::nested(|| {
            all(a.pairs()?, |(key, value)| {
                b.get(&key)?.map_or(Ok(false), |other| equal(&value, &other))
            })
        })?,
        (View::Other, View::Other) => same(left, right),
        (a, b) => order_numbers(a, b) == Some(Ordering::Equal),
    })
}

fn all<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Result<bool>) -> Result<bool> {
    let mut results = items.into_iter().map(test);
    results.find(|result| !matches!(result, Ok(true))).unwrap_or(Ok(true))
}

fn are_comparable(left: &List, right: &List) -> bool {
    left.shape() == right.shape() || left.shape().is_tuple() && right.shape().is_tuple()
}

fn equal_lists(left: &List, right: &List) -> Result<bool> {
    if !are_comparable(left, right) || left.len() != right.len() {
        return Ok(false);
    }
    match left.shape() {
        Shape::Set | Shape::DictView(_) => all(left.iter(), |item| is_among(&item, right.iter())),
        _ => all(left.iter().zip(right.iter()), |(a, b)| equal(&a, &b)),
    }
}

/// Python's `is`. Equal scalars of one type count as the same object.
pub(crate) fn same(left: &Value, right: &Value) -> bool {
    if left.as_object().is_some() || right.as_object().is_some() {
        return minijinja::tests::is_sameas(left, right);
    }
    left.noun() == right.noun() && left == right
}

fn order_numbers(left: View, right: View) -> Option<Ordering> {
    match (left.whole_number(), right.whole_number()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => left.number()?.partial_cmp(&right.number()?),
    }
}

pub(crate) fn order(left: &Value, right: &Value) -> Result<Ordering> {
    limits::spend(2)?;
    let found = match (left.defined()?.view(), right.defined()?.view()) {
        (View::Str(a), View::Str(b)) => Some(a.cmp(b)),
        (View::Bytes(a), View::Bytes(b)) => Some(a.cmp(b)),
        (View::List(a), View::List(b)) if are_comparable(a, b) => Some(limits::nested(|| {
            for (a, b) in a.iter().zip(b.iter()) {
                if !equal(&a, &b)? {
                    return order(&a, &b);
                }
            }
            Ok(a.len().cmp(&b.len()))
        })?),
        (a, b) => order_numbers(a, b),
    };
    found.ok_or_else(|| fail(format!("cannot compare {} with {}", left.noun(), right.noun())))
}

pub(crate) fn is_among(wanted: &Value, items: impl IntoIterator<Item = Value>) -> Result<bool> {
    Ok(!all(items, |item| Ok(!equal(&item, wanted)?))?)
}

/// Python's `wanted in container`.
pub(crate) fn contains(container: &Value, wanted: &Value) -> Result<bool> {
    match (container.defined()?.view(), wanted.view()) {
        (View::Str(text), View::Str(part)) => {
            limits::spend(text.len() / 8).map(|()| text.contains(part))
        }
        (View::Str(_), _) => Err(wanted.unexpected("a string to look for in a string")),
        (View::List(items), _) => is_among(wanted, items.iter()),
        (View::Dict(dict), _) => Ok(dict.get(wanted)?.is_some()),
        (View::Other, _) => Ok(!container.get_item(wanted)?.is_missing()),
        _ => is_among(wanted, container.items()?),
    }
}

/// Python's `sorted()`: stable in both directions, and an error if two keys cannot be compared.
pub(crate) fn sort_by_key<T>(
    items: Vec<T>,
    reverse: bool,
    key: impl Fn(&T) -> Result,
) -> Result<Vec<T>> {
    let keyed = items.into_iter().map(|item| Ok((key(&item)?, item)));
    let wanted = if reverse { Ordering::Greater } else { Ordering::Less };
    let sorted = merge_sort(keyed.collect::<Result<_>>()?, wanted)?;
    Ok(sorted.into_iter().map(|(_, item)| item).collect())
}

/// The standard templates's sort cannot be stopped, and may panic once a comparison has failed.
fn merge_sort<T>(mut items: Vec<(Value, T)>, wanted: Ordering) -> Result<Vec<(Value, T)>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let mut back = merge_sort(items.split_off(items.len() / 2), wanted)?.into_iter().peekable();
    for item in merge_sort(items, wanted)? {
        while let Some((key, _)) = back.peek()
            && order(key, &item.0)? == wanted
        {
            merged.extend(back.next());
        }
        merged.push(item);
    }
    merged.extend(back);
    Ok(merged)
}
