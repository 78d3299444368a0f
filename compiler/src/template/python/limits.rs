//! Keeps the time, memory and stack of a render bounded.
//!
//! minijinja's fuel counts instructions, but one instruction can walk or build a value of any size.
//! That work is counted here, in units of about a byte.

use std::cell::Cell;

use super::{Result, Value, fail};

pub(crate) const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 200;
const ITEM_COST: usize = 32;

/// As in minijinja, where one unit of fuel buys an instruction or this many bytes.
const UNITS_PER_STEP: u64 = 64;

thread_local! {
    static UNITS_LEFT: Cell<Option<u64>> = const { Cell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` on a budget. One render inside another shares the outer one's.
pub(crate) fn within<T>(steps: u64, work: impl FnOnce() -> T) -> T {
    if UNITS_LEFT.get().is_some() {
        return work();
    }
    UNITS_LEFT.set(Some(steps.saturating_mul(UNITS_PER_STEP)));
    let result = work();
    UNITS_LEFT.set(None);
    result
}

pub(crate) fn spend(units: usize) -> Result<()> {
    let left = UNITS_LEFT.get().map(|left| left.saturating_sub(units as u64));
    UNITS_LEFT.set(left);
    match left {
        Some(0) => Err(minijinja::ErrorKind::OutOfFuel.into()),
        _ => Ok(()),
    }
}

pub(crate) fn spend_on_items(count: usize) -> Result<()> {
    spend(count.saturating_mul(ITEM_COST))
}

/// Asks leave to build `count` pieces of text of `size` bytes each.
pub(crate) fn reserve_text(count: usize, size: usize) -> Result<()> {
    check_text(count.saturating_mul(size))?;
    spend(count * size)
}

pub(crate) fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(fail(format!("text is limited to {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}

/// Runs `work` one level further inside a value.
pub(crate) fn nested<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return Err(fail(format!(
            "a value contains itself, or is nested more than {MAX_DEPTH} deep"
        )));
    }
    spend(ITEM_COST)?;
    DEPTH.set(depth + 1);
    let result = with_stack(work);
    DEPTH.set(depth);
    result
}

/// Makes room on the stack for one more level of a recursion.
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, work)
}

/// Collects items, paying for each as it comes.
pub(crate) fn collect(items: impl IntoIterator<Item = impl Into<Value>>) -> Result<Vec<Value>> {
    let paid = items.into_iter().map(|item| spend(ITEM_COST).map(|()| item.into()));
    paid.collect()
}
