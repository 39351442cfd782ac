//! Short copies of values whose size is known only at run time.

use core::mem::MaybeUninit;
use core::ptr;

/// The swap-remove of one value: moves `last` into `hole`. With `keep`, the old value of `hole` ends up in `last`.
///
/// # Safety
/// - `hole` and `last` are valid for reads and writes of `size` bytes.
/// - The two ranges are identical or disjoint.
#[inline(always)]
pub(super) unsafe fn fill_hole(hole: *mut u8, last: *mut u8, size: usize, keep: bool) {
    // SAFETY: `copy_along` has the same two conditions. In the swap `hole != last`, so the ranges are disjoint, and
    // `MaybeUninit` allows padding bytes.
    unsafe {
        if !keep {
            copy_along([hole, last], size);
        } else if hole != last {
            ptr::swap_nonoverlapping(hole.cast::<MaybeUninit<u8>>(), last.cast(), size);
        }
    }
}

/// Copies `values[1]` to `values[0]`, then `values[2]` to `values[1]`, and so on. Values of up to 64 bytes need no call
/// to `memmove`.
///
/// # Safety
/// - Each pointer in `values` is valid for reads and writes of `size` bytes.
/// - Any two of the ranges are identical or disjoint.
#[inline(always)]
pub(super) unsafe fn copy_along<const N: usize>(values: [*mut u8; N], size: usize) {
    /// Copies each value as its first `W` and its last `W` bytes, which may overlap.
    ///
    /// # Safety
    /// - Each pointer in `values` is valid for reads and writes of `size` bytes.
    /// - Any two of the ranges are identical or disjoint.
    /// - `W <= size && size <= 2 * W`.
    #[inline(always)]
    unsafe fn in_windows<const W: usize>(values: &[*mut u8], size: usize) {
        for pair in values.windows(2) {
            for offset in [0, size - W] {
                // SAFETY: `W <= size`, so `offset + W <= size` for both offsets, and both values are valid for `size`
                // bytes.
                unsafe { ptr::copy(pair[1].add(offset), pair[0].add(offset), W) }
            }
        }
    }
    // SAFETY: each pointer is valid for `size` bytes, which is all that `ptr::copy` needs. `in_windows` shares this
    // function's conditions, and each branch picks a `W` with `W <= size && size <= 2 * W`.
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
