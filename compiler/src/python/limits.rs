//! Keeps the time, memory and stack of a render bounded.
//!
//! minijinja's fuel counts instructions, but one instruction can walk or build a value of any size.
//! That work is counted here, in units of about a byte.

use std::cell::{Cell, RefCell};

use parking_lot::{Mutex, MutexGuard};

use super::memory::{self, Baseline};
use super::{Result, Value, fail};

const MAX_MEMORY_BYTES: usize = 256 << 20;
/// Renders that hold more go on one at a time, so that the limit also holds for a fleet.
const LARGE_RENDER_BYTES: usize = 16 << 20;
pub(crate) const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 200;
const ITEM_COST: usize = 32;

/// As in minijinja, where one unit of fuel buys an instruction or this many bytes.
const UNITS_PER_STEP: u64 = 64;

static LARGE_RENDER: Mutex<()> = Mutex::new(());

thread_local! {
    static BUDGET: Cell<Option<Budget>> = const { Cell::new(None) };
    static LARGE_RENDER_GUARD: RefCell<Option<MutexGuard<'static, ()>>> = const { RefCell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy)]
struct Budget {
    units_left: u64,
    memory: Baseline,
}

/// Runs `work` on a budget. One render inside another shares the outer one's.
pub(crate) fn within<T>(steps: u64, work: impl FnOnce() -> T) -> T {
    if BUDGET.get().is_some() {
        return work();
    }
    let units_left = steps.saturating_mul(UNITS_PER_STEP);
    BUDGET.set(Some(Budget { units_left, memory: Baseline::now() }));
    let result = work();
    BUDGET.set(None);
    if let Some(_guard) = LARGE_RENDER_GUARD.take() {
        memory::release_freed();
    }
    result
}

/// Lets other large renders go on during `wait`, which may depend on one of them.
pub(crate) fn while_waiting<T>(wait: impl FnOnce() -> T) -> T {
    drop(LARGE_RENDER_GUARD.take());
    wait()
}

pub(crate) fn spend(units: usize) -> Result<()> {
    let Some(budget) = BUDGET.get() else { return Ok(()) };
    let units_left = budget.units_left.saturating_sub(units as u64);
    BUDGET.set(Some(Budget { units_left, ..budget }));
    if units_left == 0 {
        return Err(minijinja::ErrorKind::OutOfFuel.into());
    }
    check_memory(0)
}

/// Fails if the render would hold too much with `more` bytes.
pub(crate) fn check_memory(more: usize) -> Result<()> {
    let bytes = BUDGET.get().map_or(0, |budget| budget.memory.growth().saturating_add(more));
    if bytes > MAX_MEMORY_BYTES {
        return Err(fail(format!(
            "a render is limited to {} MiB of memory",
            MAX_MEMORY_BYTES >> 20
        )));
    }
    if bytes > LARGE_RENDER_BYTES {
        let lock = || LARGE_RENDER.lock();
        LARGE_RENDER_GUARD.with_borrow_mut(|guard| {
            guard.get_or_insert_with(lock);
        });
    }
    Ok(())
}

pub(crate) fn spend_on_items(count: usize) -> Result<()> {
    spend(count.saturating_mul(ITEM_COST))?;
    check_memory(count.saturating_mul(ITEM_COST))
}

/// Checks that there is room for `count` pieces of text of `size` bytes each.
pub(crate) fn reserve_text(count: usize, size: usize) -> Result<()> {
    check_text(count.saturating_mul(size))?;
    spend(count * size)
}

pub(crate) fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(fail(format!("text is limited to {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    check_memory(bytes)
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
