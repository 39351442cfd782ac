//! A global allocator that aborts if a block is freed with a layout other than its own, a fault that
//! the system allocator and the sanitizers let pass. Including this file as a module installs it.
//!
//! The counts are per thread, so that tests running side by side don't disturb each other.

#![allow(dead_code, reason = "each test binary uses some of the counts")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;

#[global_allocator]
static ALLOCATOR: CheckedAllocator = CheckedAllocator;

thread_local! {
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

/// The bytes that this thread has allocated, less those that it has freed.
pub fn live_bytes() -> isize {
    LIVE_BYTES.get()
}

/// How many times this thread has allocated or reallocated.
pub fn allocations() -> usize {
    ALLOCATIONS.get()
}

/// The most by which [`live_bytes`] grows while `work` runs.
pub fn peak_bytes_during(work: impl FnOnce()) -> usize {
    let before = live_bytes();
    PEAK_BYTES.set(before);
    work();
    (PEAK_BYTES.get() - before) as usize
}

/// The size and alignment that a block was asked for with. It lies just before the block.
type Header = [usize; 2];

/// How much of a freed block is overwritten, so that a read through a stale pointer shows.
const POISONED_BYTES: usize = 256;

struct CheckedAllocator;

/// The layout of a block with its header, and where the block starts in it.
fn with_header(layout: Layout) -> Option<(Layout, usize)> {
    let offset = layout.align().max(size_of::<Header>());
    Some((Layout::from_size_align(layout.size().checked_add(offset)?, offset).ok()?, offset))
}

/// An allocator may not unwind, and printing through the test harness would allocate.
fn abort(message: std::fmt::Arguments<'_>) -> ! {
    _ = writeln!(std::io::stderr(), "{message}");
    std::process::abort()
}

// SAFETY: each block lies inside one from `System`, at an offset that is a multiple of its alignment.
unsafe impl GlobalAlloc for CheckedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() == 0 {
            abort(format_args!("a block of no bytes was asked for"));
        }
        let Some((whole, offset)) = with_header(layout) else { return std::ptr::null_mut() };
        // SAFETY: `whole` is not empty.
        let start = unsafe { System.alloc(whole) };
        if start.is_null() {
            return start;
        }
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(LIVE_BYTES.get()));
        // SAFETY: `offset` is within `whole`, and leaves aligned room for the header.
        unsafe {
            let block = start.add(offset);
            block.cast::<Header>().sub(1).write([layout.size(), layout.align()]);
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc`, which wrote its header.
        let [size, align] = unsafe { block.cast::<Header>().sub(1).replace([0, 0]) };
        let Some((whole, offset)) = with_header(layout).filter(|_| [size, align] == [layout.size(), layout.align()])
        else {
            abort(format_args!(
                "a block of {size} bytes aligned to {align} was freed as {} bytes aligned to {}",
                layout.size(),
                layout.align()
            ))
        };
        LIVE_BYTES.set(LIVE_BYTES.get() - size as isize);
        // SAFETY: the layout is the one from `alloc`, so `whole` and `offset` are too.
        unsafe {
            block.write_bytes(0xDD, size.min(POISONED_BYTES));
            System.dealloc(block.sub(offset), whole);
        }
    }
}
