//! Short copies of values whose size is known only at run time.

use core::mem::MaybeUninit;
use core::ptr;

/// Moves `last` into `hole`. With `keep`, what was in the hole goes to `last`.
///
/// # Safety
/// Both are valid for `size` bytes, and are the same or apart.
#[inline(always)]
pub(super) unsafe fn fill_hole(hole: *mut u8, last: *mut u8, size: usize, keep: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if !keep {
            copy_along([hole, last], size);
        } else if hole != last {
            ptr::swap_nonoverlapping(hole.cast::<MaybeUninit<u8>>(), last.cast(), size);
        }
    }
}

/// Copies each value over the one before it, from the front. Short values, which most are, cost no call.
///
/// # Safety
/// All are valid for `size` bytes, and any two are the same or apart.
#[inline(always)]
pub(super) unsafe fn copy_along<const N: usize>(values: [*mut u8; N], size: usize) {
    /// Covers `W` to `2 * W` bytes with two windows that may overlap.
    ///
    /// # Safety
    /// As for `copy_along`, with a size in that range.
    #[inline(always)]
    unsafe fn in_windows<const W: usize>(values: &[*mut u8], size: usize) {
        for pair in values.windows(2) {
            for offset in [0, size - W] {
                // SAFETY: the windows lie inside the values.
                unsafe { ptr::copy(pair[1].add(offset), pair[0].add(offset), W) }
            }
        }
    }
    // SAFETY: the caller's promise, with each size in its window's range.
    unsafe {
        if size.wrapping_sub(8) <= 8 {
            in_windows::<8>(&values, size);
        } else if size < 8 {
            match size {
                4.. => in_windows::<4>(&values, size),
                2.. => in_windows::<2>(&values, size),
                1 => in_windows::<1>(&values, size),
                0 => {}
            }
        } else if size <= 32 {
            in_windows::<16>(&values, size);
        } else if size <= 64 {
            in_windows::<32>(&values, size);
        } else {
            values.windows(2).for_each(|pair| ptr::copy(pair[1], pair[0], size));
        }
    }
}
