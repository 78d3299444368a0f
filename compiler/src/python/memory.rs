//! Measures what a render holds in memory. Steps cannot tell that, as most values are soon dropped.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// What the system's allocator spends on keeping track of a block.
const BLOCK_OVERHEAD: usize = 16;

thread_local! {
    /// Wraps, because a thread may free what another has allocated.
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

/// The system's allocator, with a count for each thread. In a program whose `#[global_allocator]`
/// it is, a template that takes too much memory is refused.
pub struct CountingAllocator;

// SAFETY: every call goes to `System` as it came. The count needs no allocation and no destructor.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size() + BLOCK_OVERHEAD);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size() + BLOCK_OVERHEAD);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size() + BLOCK_OVERHEAD, 0);
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        unsafe { System.realloc(block, layout, size) }
    }
}

fn count(freed: usize, taken: usize) {
    ALLOCATED.set(ALLOCATED.get().wrapping_sub(freed).wrapping_add(taken));
}

/// How much this thread had allocated at some moment.
#[derive(Clone, Copy)]
pub(super) struct Baseline(usize);

impl Baseline {
    pub(super) fn now() -> Self {
        Self(ALLOCATED.get())
    }

    /// How many more bytes the thread holds now.
    pub(super) fn growth(self) -> usize {
        ALLOCATED.get().wrapping_sub(self.0).cast_signed().max(0).cast_unsigned()
    }
}

/// glibc would keep what a thread has freed for that thread alone.
pub(super) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(padding: usize) -> i32;
        }
        malloc_trim(0);
    }
}
