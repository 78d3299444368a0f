//! The filters that Salt takes from Python's `itertools`.

use itertools::Itertools;

use crate::python::{Arguments, Builtin, Python, Result, Shape, Value, limits, tuple};

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("zip", zip),
    ("zip_longest", zip_longest),
    ("product", product),
    ("permutations", |call| choose(call, |items, size| rows(items.into_iter().permutations(size)))),
    ("combinations", |call| choose(call, |items, size| rows(items.into_iter().combinations(size)))),
    ("combinations_with_replacement", |call| {
        choose(call, |items, size| rows(items.into_iter().combinations_with_replacement(size)))
    }),
    ("compress", compress),
];

fn rows(rows: impl Iterator<Item = Vec<Value>>) -> Result {
    let tuples = rows.map(|row| limits::spend_on_items(row.len() + 4).map(|()| tuple(row)));
    Ok(Shape::Generator.of(tuples.collect::<Result<_>>()?))
}

fn columns(values: &[Value]) -> Result<Vec<Vec<Value>>> {
    values.iter().map(Python::items).collect()
}

fn zip(call: Arguments) -> Result {
    let columns = columns(call.rest([])?.0)?;
    let length = columns.iter().map(Vec::len).min().unwrap_or(0);
    rows((0..length).map(|index| columns.iter().map(|column| column[index].clone()).collect()))
}

fn zip_longest(call: Arguments) -> Result {
    let (values, [filler]) = call.rest(["fillvalue"])?;
    let (columns, filler) = (columns(values)?, filler.or(()));
    let length = columns.iter().map(Vec::len).max().unwrap_or(0);
    rows((0..length).map(|index| {
        columns.iter().map(|column| column.get(index).unwrap_or(&filler).clone()).collect()
    }))
}

fn product(call: Arguments) -> Result {
    let (values, [repeat]) = call.rest(["repeat"])?;
    let (columns, count) = (columns(values)?, values.len().saturating_mul(repeat.size_or(1)?));
    limits::spend_on_items(count.saturating_mul(4))?;
    rows(
        columns
            .iter()
            .cycle()
            .take(count)
            .map(|column| column.iter().cloned())
            .multi_cartesian_product(),
    )
}

fn choose(call: Arguments, choose: fn(Vec<Value>, usize) -> Result) -> Result {
    let [items, size] = call.bind(["iterable", "r"])?;
    let items = items.items()?;
    let size = size.size_or(items.len())?;
    limits::spend_on_items(size)?;
    choose(items, size)
}

fn compress(call: Arguments) -> Result {
    let [data, selectors] = call.bind(["data", "selectors"])?;
    let pairs = data.items()?.into_iter().zip(selectors.items()?);
    let kept = pairs.map(|(item, selector)| Ok(selector.truth()?.then_some(item))).flatten_ok();
    Ok(Shape::Generator.of(kept.collect::<Result<_>>()?))
}
